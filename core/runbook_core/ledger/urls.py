"""Database URLs as people write them."""

from typing import TYPE_CHECKING

from runbook_core.contract.errors import DefinitionError

if TYPE_CHECKING:
    from sqlalchemy import URL


def database_url(text: "str | URL") -> "URL":
    """Parse a SQLAlchemy URL. `postgres://` and `postgresql://` get psycopg 3 as their driver."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    # Neither the text nor the parser's error is quoted: in a malformed URL, any part may be the password.
    try:
        url = make_url(text.strip() if isinstance(text, str) else text)
    except (ArgumentError, ValueError):
        raise DefinitionError(
            "The database URL can't be read. It should look like postgresql://user:password@host:5432/database"
            " or sqlite:////absolute/path.db."
        ) from None
    if url.password is not None and "@" in f"{url.host}{url.database}{url.query.keys()}":
        raise DefinitionError("The database URL has more than one '@'. Write an '@' in the password as %40.")
    dialect, plus, driver = url.drivername.lower().partition("+")
    if dialect in ("postgres", "postgresql"):
        return url.set(drivername=f"postgresql+{driver or 'psycopg'}")
    return url.set(drivername=dialect + plus + driver)
