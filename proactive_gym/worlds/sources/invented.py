"""Readable, invented English names for the synthetic world."""

import math
import random
from collections.abc import Sequence


def _words(text: str) -> list[str]:
    return text.split()


_GIVEN = _words("""
    Ada Alden Alma Anton Bea Bram Cal Cora Dara Dov Edda Elio Esme Ezra Faye Finn Gil Greta Hana
    Hugo Ida Ilan Ines Ivo Jonas Juno Kai Kira Lars Lena Leo Mabel Mara Milo Nell Nico Nora Odile
    Omar Otto Petra Piers Quinn Rafe Rhea Rosa Runa Silas Sona Tess Theo Tova Ulric Una Vera Viggo
    Wanda Wren Xavi Yara Yusuf Zadie Zeno Zora
""")
_STEMS = _words("""
    Alder Amble Ask Bram Brindle Cald Carrow Corv Dray Dunn Eller Emmer Fal Fenn Garrow Glim Hallow
    Harl Isen Jarrow Kest Kirrin Lark Lorn Marl Morrow Nether Norl Orrin Ost Pell Perrin Quill Rav
    Rook Sall Sorrel Tarn Thistle Ull Umber Vane Vell Wick Winnow Yarrow Yell Zell
""")
_ENDINGS = _words("""
    bank beck bourne brook by combe cott croft dale den field ford gate holm hurst low mere mont
    ridge shaw stead thorpe wick worth
""")
_ADJECTIVES = _words("""
    Amber Ashen Bitter Borrowed Brave Bright Broken Burning Careless Clockwork Cobalt Copper Crimson
    Crooked Distant Drifting Drowned Electric Emerald Empty Endless Fading Faithful Forgotten Frozen
    Gentle Gilded Glass Hidden Hollow Honest Humming Idle Iron Ivory Lonely Lucky Marble Midnight
    Narrow Northern Painted Pale Paper Patient Quiet Restless Rusted Salted Scarlet Secret Seventh
    Silent Silver Sleeping Southern Stolen Sunken Tangled Tin Unlit Velvet Wandering Wooden
""")
_NOUNS = _words("""
    Almanac Anchor Archive Atlas Avenue Balloon Bargain Beacon Bicycle Bridge Canyon Caravan
    Carousel Cellar Comet Compass Courier Crossing Daughter Detour Duet Engine Falcon Ferry Fiddle
    Foxglove Garden Glacier Harbour Harvest Heron Island Junction Kite Ladder Lantern Ledger Letter
    Lighthouse Locksmith Magpie Meadow Mirror Monsoon Orchard Parade Passenger Pilgrim Promise
    Quarry Railway Riddle River Satellite Signal Sparrow Staircase Tailor Telegram Tide Tower
    Umbrella Voyage Waltz
""")
_MOODS = _words("""
    Absurdist Alpine Arctic Backstage Campus Coastal Cosmic Courtroom Culinary Desert Domestic
    Dockside Frontier Gothic Highway Jungle Maritime Orbital Pastoral Polar Small-Town Suburban
    Underground Wartime
""")
_FORMS = _words("""
    Adventure Animation Biopic Caper Comedy Documentary Drama Epic Fable Fantasy Farce Horror
    Melodrama Musical Mystery Noir Romance Satire Thriller Western
""")
_INITIALS = list("ABCDEFGHIJKLMNOPQRSTUVWXYZ")

# For each kind, patterns from short to long. The last has room for the largest world.
_PATTERNS: dict[str, list[tuple[str, Sequence[list[str]]]]] = {
    "film": [
        ("The {} {}", (_ADJECTIVES, _NOUNS)),
        ("{} {} of {}{}", (_ADJECTIVES, _NOUNS, _STEMS, _ENDINGS)),
    ],
    "person": [
        ("{} {}{}", (_GIVEN, _STEMS, _ENDINGS)),
        ("{} {}. {}{}", (_GIVEN, _INITIALS, _STEMS, _ENDINGS)),
    ],
    "genre": [
        ("{} {}", (_MOODS, _FORMS)),
        ("{}{} {} {}", (_STEMS, _ENDINGS, _MOODS, _FORMS)),
    ],
}


def invent_names(kind: str, count: int, rng: random.Random) -> list[str]:
    """`count` different names for a "film", "person" or "genre"."""
    names: list[str] = []
    for pattern, lists in _PATTERNS[kind]:
        choices = math.prod(map(len, lists))
        for code in rng.sample(range(choices), min(choices, count - len(names))):
            words = []
            for options in lists:
                code, place = divmod(code, len(options))
                words.append(options[place])
            names.append(pattern.format(*words))
    return names
