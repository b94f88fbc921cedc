"""Settings that the host gives through `MONARK_*` environment variables."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from flask import current_app
from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from myapp.core.util.folders import DEFAULT_DATA


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MONARK_", env_ignore_empty=True)

    data_dir: Path = Field(default=DEFAULT_DATA, validate_default=True)
    database_url: str = ""
    redis_url: str = ""
    base_url: str = ""
    secret_key: str = Field(default="", repr=False)
    mail_url: str = Field(default="", repr=False)
    rate_limit: int = Field(default=100, ge=0)
    outbound_allow: str = ""
    mcp_route: str = "/mcp"
    mcp_instructions: str = ""
    model: str = ""
    compact_prompt: bool = False
    openai_api: Literal["", "responses", "chat"] = ""
    log_format: Literal["auto", "json", "text"] = "auto"
    metrics_token: str = Field(default="", repr=False)

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("base_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if url and (parts.scheme not in ("http", "https") or not parts.hostname):
            raise ValueError("must be an address like https://monark.example.com")
        return url.rstrip("/")

    @field_validator("redis_url")
    @classmethod
    def _redis_address(cls, url: str) -> str:
        if url and not url.startswith(("redis://", "rediss://")):
            raise ValueError("must be an address like redis://localhost:6379/0")
        return url

    @field_validator("mcp_route")
    @classmethod
    def _route(cls, route: str) -> str:
        if not route.strip("/"):
            raise ValueError("must be a path like /mcp")
        return "/" + route.strip("/")

    @field_validator("database_url")
    @classmethod
    def _supported_database(cls, url: str) -> str:
        with suppress(ArgumentError):
            if not url or make_url(url).get_backend_name() in ("sqlite", "postgresql", "postgres"):
                return url
        raise ValueError("must start with postgresql:// or sqlite:///")

    @property
    def database(self) -> URL:
        if not self.database_url:
            return URL.create("sqlite", database=str((self.data_dir / "monark.db").resolve()))
        url = make_url(self.database_url)
        if url.get_backend_name() == "sqlite":
            return url.set(database=str(Path(url.database or "").resolve()))
        return url.set(drivername="postgresql+psycopg")

    def prepare(self) -> None:
        """Make the data folder, and the secret key where the host gave none."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.secret_key = self.secret_key or _stored_key(self.data_dir / "secret_key")


def _stored_key(path: Path) -> str:
    if not path.exists():
        # A hard link appears whole or not at all, so processes that start together agree on a key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def settings() -> Settings:
    found: Settings = current_app.extensions["monark.settings"]
    return found
