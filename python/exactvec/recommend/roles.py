"""Which column of a log is the user or session, the item, the value and the time."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exactvec.recommend.times import Times, is_date
from exactvec.support.errors import InputError, option
from exactvec.support.types import Array
from exactvec.tables.ambiguities import LEAST_TIMESTAMP
from exactvec.tables.numbers import is_missing, is_number
from exactvec.tables.roles import Role, plain_name
from exactvec.tables.sheet import Sheet
from exactvec.tables.table import TIME_HEADING, assign_roles

_PEOPLE = (
    "user|u|customer|client|member|visitor|reviewer|listener|shopper|buyer",
    "(user|customer|member)(name|no|number)",
    "account|profile|person",
)
_VISITS = ("session|s|usersession|visit", "playlist|basket|cart|order|invoice(no)?|transaction")
# The more particular comes first: a row about a track may name its artist too.
_ITEMS = (
    "i|product|movie|track|song|book|article|video|game|anime|business|recipe",
    "sku|asin|isbn|stockcode",
    "(item|product|movie|track|song|book)(name|title)",
    "content|page|url|venue|listing|a",
    "album",
    "artist",
    "artistname|title",
)
_VALUES = (
    "ratings?|bookrating|stars|overall",
    "weight|score|count|plays|playcount|listencount|listens|clicks|views|quantity|qty",
)
# "InvoiceDate" heads times, and "playtime" does not, so the cells must agree.
_PERHAPS_TIME = re.compile(r".*(time|timestamp|date|day|edat|edon|dt|ts)(utc|ms|ns)?|tdat")
# Numbers under these headings may give the order too.
_PERHAPS_ORDER = re.compile(
    r"time(?!s$|spent|on).*|.*offset|elapsed.*|step|pos(ition)?|seq(uence)?(no|num)?"
)
_NO_ORDER = re.compile("|".join([r".*(id|price|amount)", *_VALUES]))
# These dates belong to the item or the user, and not to the event.
_OTHER_DATE = re.compile(r".*(release|publish|launch|birth|signup|regist|join|expir).*")
_RATING = re.compile(r"\d([.,]\d)?|10")
_ASK = f"list the user or session, the item and any time in {option('columns')}"
# A time follows from a key if so many of that key's rows have the same one.
TIED_FRACTION = 0.9


def _heading(sheet: Sheet, place: int) -> str:
    return plain_name(sheet.headings[place]) if sheet.headings else ""


def _holds_times(sheet: Sheet, place: int) -> bool:
    """Dates, under any heading. Unix times could be ids, so they need a heading or a late place."""
    heading, is_named = _heading(sheet, place), sheet.options.columns is not None
    may_be_unix = is_named or (_PERHAPS_TIME.fullmatch(heading) if sheet.headings else place > 1)

    def is_time(cell: str) -> bool:
        digits = cell.partition(".")[0]
        is_unix = digits.isdecimal() and float(digits) > LEAST_TIMESTAMP
        return is_date(cell) or (is_unix and bool(may_be_unix))

    if is_named:
        return bool(re.fullmatch(TIME_HEADING, heading)) or sheet.holds(place, is_time)
    return not _OTHER_DATE.fullmatch(heading) and sheet.holds(place, is_time)


def _could_order(sheet: Sheet, place: int, chosen: int | None) -> bool:
    if _OTHER_DATE.fullmatch(heading := _heading(sheet, place)):
        return chosen is None and sheet.holds(place, is_date)
    return bool(_PERHAPS_ORDER.fullmatch(heading)) and sheet.holds(place, is_number)


def _is_fuller(sheet: Sheet, place: int, chosen: int) -> bool:
    """Logs leave the user out for guests, and the order for all but purchases."""

    def has_gaps(at: int) -> bool:
        return 4 * sum(not is_missing(cell) for cell in sheet.sample(at)) < 3 * len(sheet.top)

    return bool(_USER.find([sheet.called(place)])) and has_gaps(chosen) and not has_gaps(place)


_IF_GAPS = ", and a row that lacks it is skipped"
_USER: Role = Role("user", (*_PEOPLE, *_VISITS), advice=_IF_GAPS, rival=_is_fuller)
_SESSION = replace(_USER, name="session", aliases=(*_VISITS, *_PEOPLE))
_ITEM = Role("item", _ITEMS, many=True)
_VALUE = Role("value", _VALUES, number=True, optional=True)
TIME = Role("time", (TIME_HEADING,), True, True, Times, shown_by=_holds_times, rival=_could_order)
LOG_ROLES = {
    "interactions": (_USER, _ITEM, _VALUE, TIME),
    "sessions": (_SESSION, _ITEM, TIME),
    # Sessions that are to be cut at each pause, whichever ones the log has.
    "events": (_USER, _ITEM, TIME),
}


def log_places(sheet: Sheet, roles: Sequence[Role]) -> dict[Role, int]:
    """Sessions have no value, so they skip a rating beside the time, as MovieLens has."""
    is_guessed = sheet.options.columns is None
    if is_guessed and not sheet.headings and sheet.width == 4 and _VALUE not in roles:
        places = assign_roles(sheet, (*roles, _VALUE))
        if sheet.holds(places.pop(_VALUE), _RATING.fullmatch) and _holds_times(sheet, places[TIME]):
            return places
    places = assign_roles(sheet, roles)
    if is_guessed and _VALUE.find([owner := sheet.called(places[roles[0]])]):
        raise InputError(f"{sheet.source.name}: {owner} is no {roles[0].name}; {_ASK}")
    return places


def check_time(sheet: Sheet, places: dict[Role, int], ordered: bool, *rows: Array) -> None:
    """Ask about a time that belongs to the item or, if `ordered`, that cannot order a session.

    `rows` are the owners, the items and the times.
    """
    (owners, items, times), time = rows, sheet.called(places[TIME])

    def follows(keys: Array) -> bool:
        order = np.lexsort((times, keys))
        recurs, ties = np.diff(keys[order]) == 0, times[order][1:] == times[order][:-1]
        return bool(recurs.any() and ties[recurs].mean() > TIED_FRACTION)

    def refuse(problem: str) -> None:
        raise InputError(f"{sheet.source.name}: {time} {problem}; {_ASK}")

    # Under a heading such as "date", it takes many repeats to raise a doubt.
    is_headed_so, items_recur = TIME.find([time]), len(items) >= 2 * len(np.unique(items))
    is_doubtful = sheet.headings and (items_recur or not is_headed_so)
    if not follows(owners):
        if is_doubtful and follows(items):
            refuse("is the same for each item, so it may not be the time")
    elif ordered:
        for place in sorted(set(range(sheet.width)) - set(places.values())):
            heading = _heading(sheet, place)
            if heading and not _NO_ORDER.fullmatch(heading) and sheet.holds(place, is_number):
                refuse(f"cannot order a session, and {sheet.called(place)} might")
        if _USER in places and sheet.headings and not is_headed_so:
            refuse("is the same for each user, so it may not be the time")
