"""What an error of the Hub's client means, for pulling and for pushing."""

import re
from collections.abc import Mapping

import httpx2
from huggingface_hub import constants, errors

# hf_xet, which moves the weights, raises RuntimeError or ConnectionError whatever went wrong.
HUB_ERRORS = (OSError, RuntimeError, ValueError, httpx2.HTTPError, errors.XetDownloadError)
XET_STATUS = re.compile(r"HTTP status \w+ error \((\d{3})")
RATE_LIMITED = 429


def status_of(error: BaseException | None) -> int | None:
    """The Hub's answer, if it gave one. The client wraps some refusals in an error about its cache."""
    if error is None:
        return None
    if isinstance(error, errors.HfHubHTTPError):
        return error.response.status_code
    return int(found[1]) if (found := XET_STATUS.search(str(error))) else status_of(error.__cause__)


def is_outage(error: BaseException) -> bool:
    """The Hub is down or out of reach, and has refused nothing."""
    if status := status_of(error):
        return status >= 500
    unreached = TimeoutError | ConnectionError | httpx2.HTTPError | errors.LocalEntryNotFoundError
    return isinstance(error, unreached | RuntimeError | errors.XetDownloadError)


def advice(error: BaseException, refusals: Mapping[int, str]) -> str:
    """One line on what to do. `refusals` has the caller's own, by status."""
    status, said = status_of(error), " ".join(str(getattr(error, "server_message", None) or error).split())
    if is_outage(error):
        return "the Hub cannot be reached or has stopped sending. Check the network, and that HF_HUB_OFFLINE is unset."
    if status == RATE_LIMITED:
        return "the Hub's rate limit was reached. Wait five minutes; `hf auth login` or HF_TOKEN raises the limit."
    return f"{refusals.get(status, 'the Hub refused.')} It said: {said}" if status else said


def limit_time_out() -> None:
    """Mirrors tell people to set it to decades, which overflows the client's connection. A day does as well."""
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 60 * 60)
