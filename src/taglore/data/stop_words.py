"""Words that hold a sentence together and name no subject.

scikit-learn's list will not do: it has "interest", "system" and "fire", which people use as tags.
"""

_BY_KIND = {
    "determiners": "a an the this that these those some any each every either neither both all"
    " such another other own same few many much more most no",
    "pronouns": "i me my myself we our ours ourselves you your yours yourself he him his himself"
    " she her hers herself it its itself they them their theirs themselves",
    "question words": "what which who whom whose when where why how whether",
    "prepositions": "about above across after against along among around as at before behind below"
    " between by during for from in into of off on onto out over per since than through to toward"
    " towards under until up upon via with within without",
    "conjunctions": "and or but nor so yet if because although though while unless whereas",
    "auxiliaries": "am is are was were be been being do does did doing have has had having can"
    " cannot could may might must shall should will would",
    "contractions": "i'm i've i'd i'll we're we've you're you've they're isn't aren't wasn't"
    " weren't don't doesn't didn't haven't hasn't can't couldn't won't wouldn't shouldn't",
    "adverbs": "not also again just only even very too then there here thus however quite rather",
    "addresses": "http https www",
}
ENGLISH = " ".join(_BY_KIND.values()).split()
