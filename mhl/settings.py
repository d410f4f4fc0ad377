"""Every setting, read from flags, then `MHL_*` variables, then `mhl.toml`."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    TomlConfigSettingsSource,
)

from corpus.analyses import ANALYSERS
from corpus.errors import MhlError

SETTINGS_FILE = "mhl.toml"
DEFAULT_BOARDS = ("prozac", "Psychiatry", "WomenTalk")


class Settings(BaseSettings):
    """The settings of one process. Other folders get them as plain values."""

    model_config = SettingsConfigDict(
        env_prefix="MHL_", env_ignore_empty=True, toml_file=SETTINGS_FILE, frozen=True, extra="forbid"
    )

    home: Path = Field(
        user_data_path("mhl"), description="Folder for the database, models and pseudonym key."
    )
    database_url: SecretStr | None = Field(
        None, description="A PostgreSQL server, in place of the embedded one."
    )
    audit_rate: float = Field(0.05, gt=0, le=1, description="Share of unflagged posts whose text is kept.")
    sql_timeout: float = Field(30, gt=0, le=86_400, description="Seconds that a researcher's query may take.")
    retention_days: float | None = Field(
        None, gt=0, le=36_500, description="Days for which a post's text is kept; for good unless set."
    )
    recheck_days: float = Field(
        7, gt=0, le=36_500, description="Days between checks that a stored post is still on PTT."
    )

    workbench_host: str = Field("127.0.0.1", description="The address on which the workbench listens.")
    workbench_port: int = Field(8765, ge=0, le=65535, description="Its port; 0 for a free one.")
    workbench_url: str | None = Field(
        None,
        pattern=r"^https?://[\w.-]+(:\d{1,5})?/?$",
        description="The address by which others reach it, such as that of an HTTPS proxy.",
    )

    ptt_url: str = Field("https://www.ptt.cc", pattern=r"^https?://\S+$", description="The site to follow.")
    request_interval: float = Field(1, ge=0, description="Seconds between requests, across all boards.")
    poll_interval: float = Field(60, gt=0, description="Seconds between looks at a board that is caught up.")

    model: Path | None = Field(None, description="A model folder, in place of the live one.")
    prefilter: Literal["learnt", "keywords", "none"] = Field("learnt", description="Which prefilter to use.")
    device: Literal["auto", "cpu", "cuda", "torch-cpu"] = Field("auto", description="Where the model runs.")
    threads: int | None = Field(None, ge=1, description="CPU threads for the model; one a core unless set.")
    analyse: Annotated[tuple[str, ...] | None, NoDecode] = Field(
        None,
        description="The analysers to run on flagged posts, separated by commas, or none. "
        "Unless set, each that has a model.",
    )
    analysers: Annotated[tuple[Path, ...], NoDecode] = Field(
        (), description="A lab's own analyser folders, separated as in PATH. They come before the starter."
    )

    kafka: str = Field("127.0.0.1:9092", description="Kafka's bootstrap servers, separated by commas.")
    kafka_security: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        "PLAINTEXT", description="How to connect to Kafka."
    )
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        "PLAIN", description="The SASL mechanism."
    )
    kafka_username: str | None = Field(None, description="The SASL user.")
    kafka_password: SecretStr | None = Field(None, description="The SASL password.")
    kafka_ca_file: Path | None = Field(None, description="Certificates to trust, in place of the system's.")
    kafka_cert_file: Path | None = Field(None, description="A client certificate for TLS.")
    kafka_key_file: Path | None = Field(None, description="The client certificate's key.")
    kafka_prefix: str = Field(
        "ptt", pattern=r"^[\w.-]+$", description="Prefix of topics and consumer groups."
    )
    kafka_partitions: int = Field(
        6, ge=1, description="Partitions of a new topic: the most workers of a kind."
    )
    kafka_replicas: int = Field(1, ge=1, description="Copies that Kafka keeps of a new topic.")
    kafka_retention_hours: float = Field(72, gt=0, description="How long a new topic keeps its messages.")
    metrics_host: str = Field("127.0.0.1", description="Address for a cluster process's metrics and health.")
    metrics_port: int | None = Field(None, ge=0, le=65535, description="Their port; a free one unless set.")

    @field_validator("home", "model")
    @classmethod
    def _make_absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("analysers", mode="before")
    @classmethod
    def _list_folders(cls, folders: object) -> object:
        return list(filter(None, folders.split(os.pathsep))) if isinstance(folders, str) else folders

    @field_validator("analysers")
    @classmethod
    def _make_all_absolute(cls, folders: tuple[Path, ...]) -> tuple[Path, ...]:
        return tuple(path.expanduser().absolute() for path in folders)

    @field_validator("analyse", mode="before")
    @classmethod
    def _list_names(cls, names: object) -> object:
        return names.replace(",", " ").split() if isinstance(names, str) else names

    @field_validator("analyse")
    @classmethod
    def _check_names(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if names == ("none",):
            return ()
        if unknown := [name for name in names or () if name not in ANALYSERS]:
            raise ValueError(f"{unknown[0]!r} is no analyser. Give none, or some of {', '.join(ANALYSERS)}")
        return names

    @property
    def database_address(self) -> str | None:
        """`database_url` with its password in the clear, for `open_database` alone."""
        return self.database_url.get_secret_value() if self.database_url else None

    def for_demo(self) -> Self:
        """These settings with a home and an embedded database of the demo's own."""
        return self.model_copy(update={"home": self.home / "demo", "database_url": None})

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls)


def load(**flags: object) -> Settings:
    """Read the settings. A flag that was not given is `None` or, if it can be repeated, empty."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value not in (None, ())})  # type: ignore[arg-type]
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise MhlError(f"{SETTINGS_FILE} is not valid TOML: {error}. Correct it and run again.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        reason = problem["msg"].removeprefix("Value error, ")
        raise MhlError(
            f"Setting {name}: {reason}. Correct its flag, MHL_{name.upper()} or {SETTINGS_FILE}."
        ) from error
