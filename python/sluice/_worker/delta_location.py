"""Where a Delta table is, and how the package deltalake reaches it."""

import os
from collections.abc import Mapping
from typing import Any

from .errors import Refusal, install_hint

_OWN = ["path", "versionAsOf", "timestampAsOf", "partitionBy", "mergeSchema", "overwriteSchema"]
# sluice's options for each cloud, and deltalake's names for them.
_S3 = {
    "endpoint": "aws_endpoint",
    "region": "aws_region",
    "accessKeyId": "aws_access_key_id",
    "secretAccessKey": "aws_secret_access_key",
    "sessionToken": "aws_session_token",
    "anonymous": "aws_skip_signature",
}
_GCS = {
    "endpoint": "google_base_url",
    "credentials": "google_service_account",
    "anonymous": "google_skip_signature",
}
_AZURE = {
    "endpoint": "azure_storage_endpoint",
    "accountName": "azure_storage_account_name",
    "accountKey": "azure_storage_account_key",
    "sasToken": "azure_storage_sas_key",
    "anonymous": "azure_skip_signature",
}
_CLOUDS = {"s3": _S3, "s3a": _S3, "gs": _GCS, "az": _AZURE, "abfss": _AZURE}
_CONNECTION = {
    "blobendpoint": "endpoint",
    "accountname": "accountName",
    "accountkey": "accountKey",
    "sharedaccesssignature": "sasToken",
}
_PASSED_ON = "storage."
# Without it, even an anonymous write would ask Google's metadata service for a token.
_NO_ACCOUNT = '{"disable_oauth": true, "client_email": "", "private_key": "", "private_key_id": ""}'


def library() -> Any:
    """It is imported late, since its threads wouldn't survive the worker's forks."""
    try:
        import deltalake
    except ModuleNotFoundError:
        raise Refusal(f"it needs the package deltalake. {install_hint('deltalake')}") from None
    return deltalake


class Location:
    def __init__(self, options: Mapping[str, str]) -> None:
        if "path" not in options:
            raise Refusal("no path was given: add LOCATION 'folder' or the option path")
        self.path = options["path"]
        scheme, is_url, _ = self.path.partition("://")
        if not is_url:
            self.path = os.path.abspath(os.path.expanduser(self.path))
        cloud = _CLOUDS.get(scheme, {})
        known = [*_OWN, *cloud, *(["connectionString"] if cloud is _AZURE else [])]
        for key in options:
            if key.lower() not in map(str.lower, known) and not key.lower().startswith(_PASSED_ON):
                raise Refusal(f"it has no option {key} here: its options are {', '.join(known)}")
        self.storage = _storage_options(cloud, options)

    def open(self, version: int | None = None) -> Any:
        """The table, or None if there is none."""
        deltalake = library()
        if "://" not in self.path and not os.path.isdir(self.path):
            return None
        try:
            return deltalake.DeltaTable(self.path, version, self.storage)
        except deltalake.exceptions.TableNotFoundError:
            return None

    def need(self, version: int | None = None) -> Any:
        if (table := self.open(version)) is None:
            raise Refusal(f"there is no Delta table at {self.path}: check the path, or write to it first")
        return table


def _storage_options(cloud: Mapping[str, str], options: Mapping[str, str]) -> dict[str, str]:
    given = {key: options[key] for key in cloud if key in options}
    if cloud is _AZURE:
        usual = "" if given else os.environ.get("AZURE_STORAGE_CONNECTION_STRING", "")
        for part in options.get("connectionString", usual).split(";"):
            name, _, value = part.partition("=")
            if name.lower() in _CONNECTION:
                given.setdefault(_CONNECTION[name.lower()], value)
    if cloud is _GCS and "endpoint" not in given and (emulator := os.environ.get("STORAGE_EMULATOR_HOST")):
        given["endpoint"] = emulator if "://" in emulator else f"http://{emulator}"
        if "credentials" not in given:
            given["anonymous"] = "true"
    storage = {cloud[key]: value for key, value in given.items()}
    if given.get("credentials", "").lstrip().startswith("{"):
        storage["google_service_account_key"] = storage.pop(_GCS["credentials"])
    elif cloud is _GCS and "credentials" not in given and given.get("anonymous", "").lower() == "true":
        storage["google_service_account_key"] = _NO_ACCOUNT
    usual = os.environ.get("AWS_ENDPOINT_URL", "") if cloud is _S3 else ""
    if given.get("endpoint", usual).startswith("http://"):
        storage["allow_http"] = "true"
    for key, value in options.items():
        if key.lower().startswith(_PASSED_ON):
            storage[key[len(_PASSED_ON) :]] = value
    return storage
