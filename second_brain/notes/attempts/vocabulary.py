"""The English words by which approaches are compared. A word stands for all its forms."""

# Each group is one idea, named by its first word. A hyphen stands for a space.
SYNONYMS = """
    increase/raise/bump/higher/larger/bigger/longer/more/extend/enlarge/grow/lengthen/boost/widen
    decrease/lower/reduce/smaller/shorter/less/fewer/shorten/shrink/cut
    remove/delete/drop/clear/wipe/purge/erase/get-rid-of/eliminate/invalidate/clean-out/clean-up
    remove/evict/nuke/discard/blow-away/throw-away/prune/uninstall
    off/disable/omit/not/no/no-longer/non/never/without/stop/skip/ignore/exclude/exclusion
    off/suppress/silence/false/deactivate/comment-out/leave-out
    revert/rollback/undo/downgrade/go-back/back-out upgrade/update/refresh/renew/newer
    restart/reboot/relaunch/bounce mock/fake/stub/patch lock/mutex wait/sleep/await/delay/pause
    check/verify/verification/validate catch/handle limit/cap/max/maximum
    convert/cast/normalize/normalise/coerce directory/folder/dir config/configuration
    temp/temporary/tmp database/db environment/env variable/var parameter/param/argument/arg
    function/method async/asynchronous/asynchronously sync/synchronous/synchronously
    serial/serially/sequentially/one-at-a-time parallel/concurrently
    initialize/initialise/init/set-up large/big/huge latest/newest strip/trim deduplicate/dedupe
    each/every/per timeout/time-out/times-out/timing-out lowercase/lower-case
    uppercase/upper-case lookup/look-up filename/file-name stdout/standard-output
    stderr/standard-error stdlib/standard-library regex/regexp second/s/sec millisecond/ms
    minute/min wrong/incorrect flaky/intermittent/intermittently slow/speed-up/faster
    before/prior-to/ahead-of e2e/end-to-end compare/comparison backoff/back-off
    fallback/fall-back log/print kill/terminate cancel/abort integer/int allowlist/whitelist
    blocklist/blacklist acknowledge/ack read/load shared/common stale/old/outdated
    store/save/persist find/locate keep/hold send/route full/whole/entire string/str boolean/bool
    dictionary/dict certificate/cert dependency/dep repository/repo application/app
    development/dev production/prod authentication/auth manually/by-hand virtualenv/venv
    postgres/postgresql kubernetes/k8s lazy/lazily eager/eagerly multiple/multi hashset/a-set
    dataframe/df channel/chan response/resp context/ctx library/lib message/msg"""
NUMBERS = "zero one two three four five six seven eight nine ten".split()
# Number words are kept out of SYNONYMS, because the stem of "one" is "on".
COUNTS = {word: str(n) for n, word in enumerate(NUMBERS)} | {"single": "1", "both": "2"}

# Nearly any approach can be said with or without these.
FILLER = """add use make set put give have do apply try pass call switch turn change true
    introduce implement declare mark define specify force ensure go get take let execute perform
    inside within around via through so since always again instead rather swap back whether
    whenever itself come tell treat bring provide pick choose configure attach still sure
    across against onto during between run create wrap replace enable plus whose"""
# Any task is about something that is wrong and should work.
TASK_FILLER = """fix resolve repair solve debug investigate fail failure broken error bug issue
    problem work green remove off return keep throw"""
# These say little, and people vary them freely.
LIGHT = """
    move send keep store allow register convert migrate rewrite build fix address find emit place
    explicit fresh new existing missing full separate proper correct each top front all point
    include trigger guard protect access serve show start end look see need want track require
    supply stay happen become invoke issue fetch process generate install connect launch open
    read handle check automatically directly simply entirely already briefly actual plain current
    previous original own way thing step part application component function field entry item
    element setting header type format level time data line script library module class instance
    object operation behind under over among alongside until away well out up down side among bit
    form support message request response result content text source project system service tool
    command explicitly little complete finish"""
# "Raise the memory limit" is "give it more memory".
AMOUNTS = "limit amount space capacity allow"
# One of these may be left out, but not exchanged for another of its group.
EXCLUSIVE_GROUPS = (
    "value version size count number block package code logic mode option flag column file config",
    "up down out",
    "first last",
)
# These turn an approach round.
DIRECTIONS = "increase decrease remove off revert upgrade"
# Vectors put the words of each group close together, but they are alternatives.
OPPOSITES = """
    lazy/eager restart/install read/write client/server request/response input/output
    upload/download import/export encode/decode encrypt/decrypt absolute/relative static/dynamic
    sync/async serial/parallel deep/shallow left/right/inner leading/trailing top/bottom
    start/end parent/child local/global/remote public/private optional/required open/close
    inside/outside push/pull all/each shared/separate development/staging/production
    cpu/gpu/memory/disk width/height row/column list/dictionary/hashset/tuple primary/replica
    producer/consumer stdout/stderr minimum/limit second/millisecond/minute/hour/day
    debounce/throttle thread/process"""
# Within a group, one word can often be said for another. Unlike a synonym, a word may be in
# several groups, and still counts a little against a rewording.
PARAPHRASES = """
    pin/lock/fix/keep/stay/stick/constrain/freeze/restrict off/kill off/bypass remove/kill
    remove/clean/empty remove/flush remove/reset remove/truncate remove/strip remove/release
    remove/unsubscribe remove/unregister remove/detach remove/filter remove/break remove/unset
    free/release/reclaim close/release/dispose revert/previous/stale/earlier/restore
    revert/decrease upgrade/increase upgrade/latest/new/fresh upgrade/generate upgrade/rotate
    increase/large decrease/small/halve/slow increase/double increase/allow/relax/loosen
    decrease/limit/tighten increase/up decrease/down limit/restrict/constrain/bound/throttle
    generate/build/create/make/produce build/compile/transpile/bundle create/new/fresh/scratch
    timeout/time/deadline retry/repeat/attempt check/guard/test/inspect
    lock/synchronize/guard/protect wait/block/until defer/postpone/wait/later
    move/lift/hoist/relocate/shift/extract/pull move/push move/migrate/convert/port/rewrite
    send/dispatch/emit/post/forward/redirect/pipe/publish/submit store/keep/put/write/record
    read/fetch/retrieve/query/lookup/get/pull read/import/require return/respond/reply
    start/launch/boot/startup/spawn/begin/initialize bind/listen allow/permit/grant/accept/open
    allow/allowlist/trust permission/access/right/privilege/chmod/grant owner/chown
    split/shard/chunk/partition/divide/separate merge/combine/join/collapse/squash
    copy/clone/duplicate cache/memoize/remember reuse/shared fill/impute/populate/default
    default/fallback sanitize/escape sanitize/clean hide/hidden/off show/display/render
    annotate/decorate rename/name/different compress/gzip/zip
    serialize/encode/stringify/marshal/format parse/decode/deserialize/unmarshal
    hardcode/explicit/fixed/constant/literal error/exception/fail/failure/crash
    callback/catch/listener/hook/handler field/column/property/attribute/member row/record/entry
    item/element/child/entry image/container/docker container/wrapper/div/parent input/box/field
    asset/file/resource dependency/library/package/module/crate/gem plugin/extension/addon
    endpoint/route/url/path host/hostname/server job/task/worker
    association/relation/relationship array/list/slice dictionary/map/hash length/size
    end/bottom/last/trailing start/top/first/leading/prefix earlier/sooner/first batch/bulk/chunk
    login/sign/log heartbeat/keepalive/ping null/nil/none/undefined/missing
    deduplicate/duplicate/distinct/unique eager/preload compute/calculate/recompute/recalculate
    ssl/tls/https/certificate ci/workflow/pipeline test/spec/suite release/deploy sort/order
    iterate/loop request/ask revert/older polyfill/shim ttl/expiry/expiration/lifetime
    jitter/randomize cron/crontab off/exempt select/find/pick callback/closure/lambda
    queue/enqueue/schedule raw/unparsed project/repository/workspace limit/ulimit move/offload
    lookup/resolve decrease/truncate close/shut"""
