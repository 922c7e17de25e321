# The gateway and each worker. EXTRAS and PROGRAMS say which; see docker-compose.yml.
ARG PYTHON_IMAGE=python:3.11-slim-bookworm
FROM ${PYTHON_IMAGE}

# A new volume takes its owner from the folder that it is mounted on.
ARG USER_ID=10001
RUN useradd --create-home --uid "${USER_ID}" cosift \
    && install -d -o cosift -g cosift -m 750 /data \
    && install -d -o cosift -g cosift -m 700 /data/state \
    && python3 -m venv /opt/cosift \
    && /opt/cosift/bin/pip install --quiet --no-cache-dir uv
ENV PATH=/opt/cosift/bin:$PATH NUMBA_CACHE_DIR=/home/cosift/kernels

# Debian packages.
ARG PROGRAMS=""
RUN if [ -n "${PROGRAMS}" ]; then \
        apt-get update -q && apt-get install -qy --no-install-recommends ${PROGRAMS} && rm -rf /var/lib/apt/lists/*; \
    fi

# Dependencies before the code, so that an upgrade of cosift alone downloads nothing.
ARG EXTRAS
ARG INSTALL_OPTIONS=""
# Debian packages that are there only while a dependency without a wheel is compiled.
ARG COMPILERS=""
WORKDIR /opt/source
COPY pyproject.toml README.md LICENSE ./
COPY services/cosift/version.py services/cosift/
RUN if [ -n "${COMPILERS}" ]; then apt-get update -q && apt-get install -qy --no-install-recommends ${COMPILERS}; fi \
    && uv pip install --quiet --no-cache --compile-bytecode --python /opt/cosift ${INSTALL_OPTIONS} ".[${EXTRAS}]" \
    && if [ -n "${COMPILERS}" ]; then apt-get purge -qy --auto-remove ${COMPILERS} && rm -rf /var/lib/apt/lists/*; fi
COPY services services
RUN uv pip install --quiet --no-cache --compile-bytecode --python /opt/cosift --no-deps --reinstall .

USER cosift
WORKDIR /home/cosift
ENTRYPOINT ["cosift"]
