"""Lists of English words that search ignores, or gives less weight."""

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by
    ca can could did do does doing for from had has have having he her here hers him his how i if in
    into is it its just me more most my no nor not now of on once only or other our ours own same
    she should so some such than that the their them then there these they this those through to too
    us very was we were what when where which while who whom why will with wo would you your yours
    dont doesnt didnt cant wont isnt im ive lets let please pls""".split()
)

# A stemmer cannot know these, and people ask "when did we choose" about "we chose".
IRREGULAR = {
    form: forms.split("/")[0]
    for forms in """become/became begin/began/begun break/broke/broken bring/brought build/built
    buy/bought catch/caught child/children choose/chose/chosen come/came draw/drew/drawn
    drive/drove/driven eat/ate/eaten fall/fell/fallen feed/fed feel/felt find/found fly/flew/flown
    forget/forgot/forgotten freeze/froze/frozen get/got/gotten give/gave/given go/went/gone
    grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held index/indices keep/kept
    know/knew/known learn/learnt lose/lost make/made mean/meant meet/met pay/paid person/people
    rebuild/rebuilt rewrite/rewrote/rewritten run/ran say/said see/saw/seen sell/sold send/sent
    show/shown sing/sang/sung speak/spoke/spoken spend/spent take/took/taken teach/taught tell/told
    think/thought throw/threw/thrown understand/understood wear/wore/worn win/won
    write/wrote/written""".split()
    for form in forms.split("/")[1:]
}

# Words that a developer says all day, whatever the subject. Sharing one proves little.
EVERYDAY = frozenset(
    """add again ahead app bad better bit break broken bug build bump call change changes check
    class clean code commit continue create current debug delete dependencies diff done error errors
    explain fail failed failing fails faster file files find fine fix format function functions get
    give go going good great handle handling help hey hi hmm implement install issue keep know last
    lgtm like line lines list little look looks looking make many maybe mean method move much name
    need needs new next nice ok okay old one open out page problem proceed project push put quick
    quite read really refactor remove rename revert review right run running runs say see set show
    simple small something sounds split start still stop sure take tell test tests thank thanks
    thing things think time try two type undo unit up update use used uses using value variable
    version want way well work working works write wrong yeah yes""".split()
)

# These can be a prompt's subject, and also turn up in passing in any project's notes.
COMMON = frozenset(
    """access action active agent align allow analysis answer api application apply approach
    argument available back batch behavior behaviour block branch case cause claude clear cli client
    close command comment complete component config configuration confirm content context control
    core count cover data default detail development direct directory doc docs document
    documentation drop edit empty enable end entry event every example exist expect extra feature
    field final finish first flag flow follow functionality gap generate git github group http https
    implementation import improve include initial input integration item key large level limit link
    live local log logic long loop main manual match merge message miss mode model module must note
    number operation option order output package parameter part pass path pattern phase place plan
    point pr present prevent print process progress pull purpose python question readme ready reason
    reference release remote replace repo report request require resolve response result return root
    rule save scope screen script second section send server service session setting setup share
    side size skip source src standard state status step string structure style success suggest
    suggestion summary support switch syntax system table target task text tool top track turn typo
    understand url usage user verify view wait warning whole word workflow""".split()
)

# These say how something is asked, or qualify it. They are never its subject.
FRAMING = frozenset(
    """able above across actual actually additional against almost along already alright always
    another anything anyway around based basically behind below best between correct correctly
    currently different directly discuss discussed down during each eg either else enough ensure
    entire etc even ever everything exact exactly few full fully however ie immediately inside
    instead itself kind kinds later latest least less likely mention mentioned might multiple never
    nothing off often otherwise outside over per perhaps plus possible previous probably proper
    properly rather real recall remember remind several similar simply since single sort specific
    specifically talk talked though three together types under unless until via vs whatever whether
    within without yet""".split()
)

# With one of these, a short prompt points back at the one before it.
FOLLOW_UP = frozenset("it its that those them they there this these same instead too also".split())

# Short words that are frequent in another language with Latin letters, and rare in English prompts.
FOREIGN_MARKERS = frozenset(
    """ahora como con cuando de del el esta esto haz las los para pero por porque puedes que quiero
    tiene una isso não nao uma um voce você avec ce cette dans des du est je les mais nous pas peux
    pour pourquoi qui sont sur une vous che della il non perche puoi questa questo sono auf bitte
    das der ein eine ich ist mit nicht und wird zu een het ik niet voor czy jak jest nie się bir bu
    için dengan ini tidak untuk yang của không och att inte""".split()
)
# One of these shows nothing by itself, as in "fix jest tests", "non null" and "um why".
DOUBTFUL_MARKERS = frozenset(
    "att ce con del der des du est ik ini jest los mit non para pour sur um yang".split()
)
# These are as frequent there, but are also names of locales, variables and tools.
WEAK_MARKERS = frozenset("al da di em en et la le lo se si un y".split())

ASKING = frozenset("how what where which who whats what's where's".split())


def is_acronym(word: str, text: str) -> bool:
    """Whether a word of the text is one like MIT or DER, which are no German."""
    return len(word) > 1 and word.isascii() and word.isupper() and not text.isupper()
