"""What a text itself says of a name: the region after it, an acronym's meaning, "Mr" or "Mrs"."""

import re

from rel_gerbil.kb import Trait
from rel_gerbil.kb.names import fold
from rel_gerbil.linker.backends import Mentions

# Each region with its postal code and the abbreviations that newspapers use.
_REGIONS = """
Alabama: AL Ala, Alaska: AK, Arizona: AZ Ariz, Arkansas: AR Ark, California: CA Calif Cal,
Colorado: CO Colo, Connecticut: CT Conn, Delaware: DE Del, Florida: FL Fla, Georgia: GA Ga,
Hawaii: HI, Idaho: ID, Illinois: IL Ill, Indiana: IN Ind, Iowa: IA, Kansas: KS Kan Kans,
Kentucky: KY Ky, Louisiana: LA La, Maine: ME, Maryland: MD Md, Massachusetts: MA Mass,
Michigan: MI Mich, Minnesota: MN Minn, Mississippi: MS Miss, Missouri: MO Mo, Montana: MT Mont,
Nebraska: NE Neb Nebr, Nevada: NV Nev, New Hampshire: NH, New Jersey: NJ, New Mexico: NM,
New York: NY, North Carolina: NC, North Dakota: ND, Ohio: OH, Oklahoma: OK Okla, Oregon: OR Ore,
Pennsylvania: PA Pa Penn, Rhode Island: RI, South Carolina: SC, South Dakota: SD,
Tennessee: TN Tenn, Texas: TX Tex, Utah: UT, Vermont: VT Vt, Virginia: VA Va, Washington: WA Wash,
West Virginia: WV WVa, Wisconsin: WI Wis Wisc, Wyoming: WY Wyo, Alberta: AB Alta,
British Columbia: BC, Manitoba: MB Man, New Brunswick: NB, Newfoundland and Labrador: NL Nfld,
Nova Scotia: NS, Ontario: ON Ont, Prince Edward Island: PE PEI, Quebec: QC Que,
Saskatchewan: SK Sask, New South Wales: NSW, Queensland: QLD Qld, Tasmania: TAS Tas,
Victoria: VIC Vic
"""
REGION_OF = {
    abbreviation: region.strip()
    for region, _, abbreviations in (entry.partition(":") for entry in _REGIONS.split(","))
    for abbreviation in abbreviations.split()
}
_ABBREVIATION = re.compile(r"(?: ?, ?| (?=[A-Z]{2}\b))((?:[A-Z]\.){0,2}[A-Z][A-Za-z]{0,4})\b")
_KIND_OF_REGION = re.compile(r" (?:County|Department|District|Governorate|Province|Region|State)$")
_COMMA = re.compile(r" ?, ?")
_OPENING_BRACKET = re.compile(r" ?\( ?[\"“]?")
_CLOSING_BRACKET = re.compile(r"[\"”]? ?\)")
_FORMS_OF_ADDRESS = {
    **dict.fromkeys(("mr", "mister", "sir", "lord", "king", "prince", "monsieur"), Trait.MALE),
    **dict.fromkeys(
        ("mrs", "ms", "miss", "dame", "lady", "queen", "princess", "madame"), Trait.FEMALE
    ),
}
_LONGEST_FORM = 12
_ACRONYM_LETTERS = range(2, 8)


def with_region(mentions: Mentions, position: int) -> list[str]:
    """The titles that a town has with the region after it: "Troy, Ohio" for "Troy, OH"."""
    text, (_, end), regions = mentions.text.text, mentions.spans[position], []
    if match := _ABBREVIATION.match(text, end):
        regions.append(REGION_OF.get(match[1].replace(".", "")))
    if position + 1 < len(mentions.spans) and _COMMA.fullmatch(
        text, end, mentions.spans[position + 1][0]
    ):
        following = mentions.names[position + 1]
        regions += following, _KIND_OF_REGION.sub("", following)
    return [f"{mentions.names[position]}, {region}" for region in dict.fromkeys(regions) if region]


def definitions(mentions: Mentions) -> dict[str, int]:
    """Each acronym that stands in brackets after a longer name, with that name's position."""
    text, found = mentions.text.text, dict[str, int]()
    for position in range(1, len(mentions.spans)):
        acronym, longer = mentions.names[position], mentions.names[position - 1]
        if len(acronym) in _ACRONYM_LETTERS and not acronym[1:].islower() and " " in longer:
            (_, previous_end), (start, end) = mentions.spans[position - 1 : position + 1]
            in_brackets = _OPENING_BRACKET.fullmatch(text, previous_end, start)
            if in_brackets and _CLOSING_BRACKET.match(text, end) and _may_spell(longer, acronym):
                found.setdefault(acronym, position - 1)
    return found


def _may_spell(name: str, acronym: str) -> bool:
    """Other things stand in brackets too: a dateline's agency, or a person's country or party.

    The letters may be in any order, since the acronym may be of the name in another language.
    """
    has_letters = set(fold(acronym)) <= set(fold(name))
    return has_letters and (name.count(" ") > 1 or name[0] == acronym[0])


def addressed_as(text: str, start: int) -> int:
    """`Trait.FEMALE` or `Trait.MALE` if the word before a mention, or its first, says so, or 0."""
    before = text[max(start - _LONGEST_FORM, 0) : start].split()[-1:]
    first = text[start : start + _LONGEST_FORM].split()[:1]
    for word in before + first:
        if gender := _FORMS_OF_ADDRESS.get(word.lower().strip('."“(')):
            return gender
    return 0
