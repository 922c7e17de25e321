# The whole service on one host: `docker compose up`. docs/deployment.md has the settings.

x-build: &build
  context: .
  dockerfile: deploy/Dockerfile

x-base: &base
  PYTHON_IMAGE: ${COSIFT_PYTHON_IMAGE:-python:3.11-slim-bookworm}
  USER_ID: ${COSIFT_USER_ID:-10001}

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-worker: &worker
  <<: *confined
  init: true
  depends_on: [gateway, redis]
  environment:
    COSIFT_SERVER: http://gateway:8000
    COSIFT_BROKER_URL: redis://redis:6379
    COSIFT_WORKER_KEY_FILE: /data/worker.key
    COSIFT_ALIVE_FILE: /home/cosift/alive
    COSIFT_CONCURRENCY: ${COSIFT_CONCURRENCY:-2}
  volumes:
    - data:/data
    - ${COSIFT_INPUT_DIR:-inputs}:/inputs:ro
    - ${COSIFT_REFERENCE_DIR:-references}:/references:ro
  healthcheck:
    test: [CMD-SHELL, find /home/cosift/alive -mmin -1 | grep -q .]
    interval: 30s
    start_period: 60s

services:
  redis:
    <<: *confined
    image: ${COSIFT_REDIS_IMAGE:-redis:7-alpine}
    user: redis
    command: [redis-server, --dir, /data, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 10s

  gateway:
    <<: *confined
    init: true
    build:
      <<: *build
      args:
        <<: *base
        EXTRAS: gateway,postgres
    command: [cosift, serve]
    depends_on: [redis]
    ports:
      - ${COSIFT_LISTEN:-127.0.0.1:8000}:8000
    environment:
      COSIFT_BIND: 0.0.0.0
      COSIFT_DATA_DIR: /data
      COSIFT_BROKER_URL: redis://redis:6379
      COSIFT_INPUT_ROOTS: '["/inputs"]'
      COSIFT_API_KEY: ${COSIFT_API_KEY:-}
      COSIFT_CLIENT_KEYS: ${COSIFT_CLIENT_KEYS:-}
      COSIFT_DATABASE_URL: ${COSIFT_DATABASE_URL:-}
      COSIFT_REFERENCES: ${COSIFT_REFERENCES:-}
      COSIFT_WEBHOOK_HOSTS: ${COSIFT_WEBHOOK_HOSTS:-}
      COSIFT_MAX_UPLOAD: ${COSIFT_MAX_UPLOAD:-}
      COSIFT_MAX_MEMORY: ${COSIFT_MAX_MEMORY:-}
      COSIFT_MIN_FREE_DISK: ${COSIFT_MIN_FREE_DISK:-}
      COSIFT_MAX_RUNNING_JOBS: ${COSIFT_MAX_RUNNING_JOBS:-}
    volumes:
      - data:/data
      - state:/data/state
      - ${COSIFT_INPUT_DIR:-inputs}:/inputs:ro
      - ${COSIFT_REFERENCE_DIR:-references}:/references:ro
    healthcheck:
      test: [CMD-SHELL, 'python -c "import httpx; httpx.get(\"http://127.0.0.1:8000/readyz\").raise_for_status()"']
      interval: 30s
      start_period: 60s

  counting:
    <<: *worker
    command: [cosift, worker, counting]
    build:
      <<: *build
      args:
        <<: *base
        EXTRAS: worker,counting

  coverage:
    <<: *worker
    command: [cosift, worker, coverage]
    build:
      <<: *build
      args:
        <<: *base
        EXTRAS: worker,coverage
        COMPILERS: gcc libc6-dev zlib1g-dev

  coding:
    <<: *worker
    command: [cosift, worker, coding]
    build:
      <<: *build
      args:
        <<: *base
        EXTRAS: worker,coding

  taxonomy:
    <<: *worker
    command: [cosift, worker, taxonomy]
    build:
      <<: *build
      args:
        <<: *base
        EXTRAS: worker,taxonomy
        COMPILERS: gcc libc6-dev zlib1g-dev
        PROGRAMS: diamond-aligner ncbi-blast+

  classification:
    <<: *worker
    command: [cosift, worker, classification]
    build:
      <<: *build
      args:
        <<: *base
        EXTRAS: worker,classification

  embedding:
    <<: *worker
    command: [cosift, worker, embedding]
    build:
      <<: *build
      args:
        <<: *base
        EXTRAS: worker,embedding,report
        INSTALL_OPTIONS: ${COSIFT_TORCH_OPTIONS:-}

volumes:
  data:
  state:
  redis:
  inputs:
  references:
