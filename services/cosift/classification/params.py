from pydantic import Field

from cosift.core.params import Params


class VerdictParams(Params):
    host: str | None = Field(None, description="Component or taxon that is the specimen. Default: cosift's guess.")
    target: str | None = Field(None, description="Component or taxon that the verdict is about. Default: the host.")
