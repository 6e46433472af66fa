"""The words that the Concepts track leaves out or respells. The track is frozen, and so are these.

The lists are model-labelled, from a reading of every topic's name.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PLACEHOLDERS = _words(
    """
    anyone anything aways be bob commonly everybody everyone everything everywhere generally get
    he here it janice john me more nobody normally not nothing now nowhere off often on one only
    openmind rarely someone someplace something sometimes somewhere stuff there these they thing
    this typically up usually ususally we where you yourself
    """
)
OBSCENITIES = _words(
    """
    anus arousal ass asshole bitch blowjob booty breast cock copulate cum damn dick dildo
    ejaculate ejaculation erection fuck hooker horny hump masturbate masturbation midget orgasm
    penis porn pornagraphy porno pornography pornstar prostitute prostitution pussy rape semen
    sex sexy shit slut spank suck testicle vagina wank whore whorehouse
    """
)
# What the crowd said that a group of people is like, wants or is for is often an insult.
GROUPS = _words(
    """
    american atheist bisexual boy catholic christian democrat female french gay german girl
    hindu homosexual husband irish jew lady lesbian male man mormon pagan republican slave wife
    woman
    """
)
JUDGEMENTS = _words("HasProperty NotHasProperty CapableOf NotCapableOf Desires NotDesires UsedFor")
# Two spellings of one word would let an agent repeat a topic without its going stale.
_SPELLINGS = _words(
    """
    aeroplane>airplane aluminium>aluminum amphitheatre>amphitheater atomosphere>atmosphere
    ax>axe bbq>barbecue beutiful>beautiful bouyant>buoyant buss>bus caffein>caffeine
    caffine>caffeine cappuchino>cappuccino cappucino>cappuccino cheque>check cocain>cocaine
    coffe>coffee colour>color discothque>disco excercise>exercise exercize>exercise
    footbal>football forrest>forest glas>glass grey>gray homeschooling>homeschool kansa>kansas
    lense>lens living-room>livingroom mayonaise>mayonnaise memorise>memorize men>man
    physic>physics polute>pollute pooping>poop prickley>prickly programme>program
    quandry>quandary refridgerator>refrigerator resturant>restaurant roboter>robot
    rollercoasters>rollercoaster saphire>sapphire satelite>satellite sattelite>satellite
    scarey>scary sking>ski slotmachines>slotmachine socialise>socialize specie>species
    stethascopes>stethoscope stethescope>stethoscope suger>sugar theatre>theater u.s>usa
    vaccuum>vacuum yoyo>yo-yo
    """
)
SPELLINGS = dict(pair.split(">") for pair in _SPELLINGS)
