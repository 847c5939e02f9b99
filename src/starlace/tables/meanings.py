"""What a column's name says about the things in it, and about its part in a log."""

from collections.abc import Sequence

from starlace.tables.columns import STEP_WORDS, TIME_WORDS, words_of

# Things that act or are acted on. Ids of one family may name the same things; ids of two never do.
_FAMILIES = {
    "person": "user username usr login customer cust client member buyer subscriber player patient employee"
    " passenger person student visitor holder cardholder actor principal caller driver rider author email"
    " kunde benutzer nutzer cliente usuario usuário utente utilisateur",
    "account": "account acct acc iban wallet konto cuenta conta conto compte",
    "card": "card cc pan karte tarjeta cartao cartão carta carte",
    "device": "device imei mac fingerprint cookie sensor gerät dispositivo appareil",
    "host": "ip host hostname computer machine workstation server",
    "merchant": "merchant terminal atm seller vendor supplier shop store händler comercio commerçant",
    "product": "product item sku movie book song track article",
}
PARTY = "party"  # the kind of a payer and a payee, whose names do not say what they are
_FAMILY = {word: family for family, words in _FAMILIES.items() for word in words.split()}
# Other things that edges may join, each a family of its own.
_THINGS = set(
    """order invoice claim policy loan session page post comment thread forum group team course class paper
    film video game app url domain file tag category topic company organization project repo repository
    location venue city restaurant hotel business artist playlist campaign ad phone event doctor physician
    teacher hospital clinic drug disease school""".split()  # noqa: SIM905
)
# What one thing is to another of its kind.
_ROLES = set(
    """friend follower followee followed following contact neighbor neighbour partner peer spouse sibling
    parent child manager supervisor boss referrer referred inviter invited related similar linked other node
    counterparty vertex start end head tail left right prev previous next pre winner loser opponent citing
    von nach de vers desde van naar da origen origine origem quelle ziel absender
    """.split()  # noqa: SIM905
)
_PLAIN = set("id ids uuid number num no nr name key hash code address addr h".split())  # noqa: SIM905
_FROM = {"source", "src", "from", "origin", "orig", "originator", "sender", "payer", "debtor"}
_TO = {"target", "tgt", "dst", "dest", "destination", "to", "resp", "receiver", "recipient", "payee"}
_TO |= {"beneficiary", "creditor"}
_RUN_TOGETHER = {
    first + last: [first, last]
    for first in (*_FAMILY, *_FROM, *_TO)
    for last in ("id", "ip", "addr", "port", "no", "num", "number")
}
_RUN_TOGETHER |= {"dport": ["dst", "port"], "dsport": ["dst", "port"], "sport": ["src", "port"]}
_PORTS = (["port"], ["p"])
_PLACES = {"zip", "zipcode", "postcode", "postal", "plz"}
_CALENDAR = {"year", "month", "week", "hour", "minute"}
_EVENTS = {"event", "transaction", "trans", "tx", "txn", "payment", "purchase", "order", "log", "login"}
# The dates of a thing's life, which put no events in order.
_LIFE = set(
    """birth birthday birthdate born dob signup sign joined join registered registration hire hired since
    opened open founded expiry expires expiration exp due last first updated modified""".split()  # noqa: SIM905
)
_AMOUNTS = "amount amt betrag montant importe importo valor total value price bytes".split()  # noqa: SIM905


def _words(name: str) -> list[str]:
    return [part for word in words_of(name) for part in _RUN_TOGETHER.get(word, [word])]


def _nouns(name: str) -> list[str]:
    return [word for word in _words(name) if word not in _PLAIN | _FROM | _TO]


def family(name: str) -> str | None:
    """What kind of actor a column names: "card" for `card_number`, and None for `card_type`."""
    nouns = _nouns(name)
    return _FAMILY.get(nouns[-1]) if nouns else None


def says_id(name: str) -> bool:
    """Whether whole numbers under this name are ids, as under `card_number` and not `failed_login`."""
    nouns = _nouns(name)
    return nouns in _PORTS or (bool(family(name)) and (len(nouns) == 1 or _words(name)[-1] in _PLAIN))


def says_subject(name: str) -> bool:
    """Whether a column that differs in every row shows the rows to be people or things, and no events."""
    return bool(family(name)) or "".join(_words(name)) in ("name", "fullname", "surname", "lastname")


def says_no_entity(name: str) -> bool:
    """Whether codes under this name recur by chance: places, times, and the port that a caller picks."""
    words = set(_words(name))
    return bool(words & (_PLACES | TIME_WORDS)) or (_nouns(name) in _PORTS and bool(words & _FROM))


def sides(columns: Sequence[str]) -> list[tuple[str, str, str]]:
    """The pairs whose names differ only as "from" and "to" do, each with a name for what both hold."""
    starts, ends = ([name for name in columns if side & {*_words(name)}] for side in (_FROM, _TO))
    return [
        (start, end, "_".join(_nouns(start)) or PARTY)
        for start in starts
        for end in ends
        if start != end and _nouns(start) == _nouns(end)
    ]


def are_different_things(first: str, second: str) -> bool | None:
    """Whether one id in both columns names two things, as under `user_id` and `merchant_id`.

    None where the names leave it open, as `driver_id` and `rider_id` do.
    """
    nouns = [[noun for noun in _nouns(name) if len(noun) > 1] for name in (first, second)]
    one, other = ((own or [""])[-1] for own in nouns)
    families = {noun if noun in _THINGS else _FAMILY.get(noun) for noun in (one, other)}
    if None not in families and len(families) == 2:
        return True
    alike = not (one and other) or one[:4] == other[:4]  # as caller and callee are
    return False if alike or _ROLES & {one, other} else None


def says_calendar(name: str) -> bool:
    """Whether this is one part of a date, such as `year`, which alone puts no events in order."""
    return "".join(_words(name)) in _CALENDAR


def says_step(name: str) -> bool:
    """Whether plain numbers under this name put events in order. Those under `response_time` do not."""
    words = set(_words(name))
    return bool(words & STEP_WORDS) and words <= STEP_WORDS | _EVENTS


def says_event(name: str) -> bool:
    return not _EVENTS.isdisjoint(_words(name))


def says_life(name: str) -> bool:
    return not _LIFE.isdisjoint(_words(name))


def amount_among(columns: Sequence[str]) -> str | None:
    return next(
        (name for word in _AMOUNTS for name in columns if any(w.endswith(word) for w in _words(name))), None
    )
