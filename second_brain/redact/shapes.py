"""Keys and tokens that are known by their own shape, wherever they stand."""

import re
from collections.abc import Iterator

from second_brain.redact.values import Span, compiled, is_random, occurrences

_BREAK = r"(?:\s|\\{1,4}[nrt])"
_PEM = (
    r"(?:[A-Z0-9]{1,12} ){0,3}PRIVATE KEY(?: BLOCK)?-----"
    # Whatever lies between the two markers goes, so line numbers and quotes do not matter.
    r"(?:(?>(?:[^-]|-(?!----)){40,20000})-----END [A-Z0-9 ]{1,60}-----"
    # With no END line, take only what looks like the body, and keep the prose after it.
    rf"|(?>(?:{_BREAK}*+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{1,80}}+)*)"
    rf"(?>(?:{_BREAK}*+(?:\d{{1,6}}[\t→:])?[>#\"' -]{{0,8}}+[A-Za-z0-9+/=]{{16,}}+)+)"
    rf"(?:{_BREAK}{{1,2}}+[A-Za-z0-9+/=]{{1,15}}+(?=[\r\n\\\"']|\Z))?)"
)
# Kind, literal prefix, the rest.
_SHAPES = (
    ("private-key", "-----BEGIN ", _PEM),
    ("anthropic-key", "sk-ant-", r"[\w-]{16,}+"),
    ("openai-key", "sk-", r"(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}+|[A-Za-z0-9]{20,}+)"),
    ("github-token", "gh", r"[pousr]_[A-Za-z0-9]{20,}+"),
    ("github-token", "github_pat_", r"\w{22,}+"),
    ("gitlab-token", "gl", r"(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{20,}+(?:\.\w\w\.\w{9}\b)?"),
    ("aws-key-id", "AKIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("aws-key-id", "ASIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("google-key", "AIza", r"[\w-]{30,}+"),
    ("google-key", "GOCSPX-", r"[\w-]{20,}+"),
    ("google-token", "ya29.", r"[\w.-]{20,}+(?<!\.\.\.)"),
    ("huggingface-token", "hf_", r"[A-Za-z0-9]{30,}+"),
    ("slack-token", "xox", r"[abeprs]-\d[A-Za-z0-9-]{9,}+"),
    ("slack-token", "xapp-", r"\d[A-Za-z0-9-]{9,}+"),
    ("slack-webhook", "hooks.slack.com/", r"(?:services|workflows|triggers)/[\w/]{20,}+"),
    ("stripe-key", "sk_", r"(?:live|test)_[A-Za-z0-9]{16,}+"),
    ("stripe-key", "rk_", r"(?:live|test)_[A-Za-z0-9]{16,}+"),
    ("stripe-key", "whsec_", r"[A-Za-z0-9+/=]{24,}+"),
    ("npm-token", "npm_", r"[A-Za-z0-9]{30,}+"),
    ("pypi-token", "pypi-Ag", r"[\w-]{30,}+"),
    ("sendgrid-key", "SG.", r"[\w-]{16,40}+\.[\w-]{16,}+"),
    ("jwt", "eyJ", r"[A-Za-z0-9]{8,}+\.[\w-]{8,}+\.[\w-]*+(?>(?:\.[\w-]{8,}+)*)"),
    ("private-key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{40,}+"),
    ("private-key", "LS0tLS1CRUdJTi", r"B(?:QUklW|SU0EgUFJJ|FQyBQUkl|PUEVOU1NI)[\w+/=]{40,}+"),
    ("password-hash", "$2", r"[abxy]\$\d\d\$[./A-Za-z0-9]{20,}+"),
    ("password-hash", "$apr1$", r"[./A-Za-z0-9$]{12,}+"),
    ("password-hash", "$argon2", r"(?:id|i|d)\$[\w=,$]{8,60}\$[\w+/$]{16,}+"),
    *(("password-hash", f"${n}$", r"[\w./=]{2,40}+\$[\w./$]{20,}+") for n in "156y"),
    ("password-hash", "pbkdf2_sha", r"\d++\$\d++\$[\w$+/=]{20,}+"),
    *(("password-hash", f"{{{n}}}", r"[A-Za-z0-9+/=]{20,}+") for n in ("SHA", "SSHA")),
    ("discord-webhook", "/api/webhooks/", r"\d{15,22}+/[\w-]{30,}+"),
    ("teams-webhook", "webhook.office.com/", r"webhookb2/[\w@/-]{40,}+"),
    ("telegram-token", ":AA", r"(?<=\d{8}:AA)[\w-]{30,}+"),
    ("mailchimp-key", "-us", r"(?<=[0-9a-f]{32}-us)\d\d?\b"),
    ("azure-secret", "Q~", r"(?<=[\w~.-]{3}\dQ~)[\w~.-]{30,}+"),
    ("terraform-token", ".atlasv1.", r"[\w=-]{40,}+"),
    ("twilio-key", "SK", r"[0-9a-f]{32}\b"),
    ("mailgun-key", "key-", r"[0-9a-z]{32}\b"),
    ("airtable-token", "pat", r"[A-Za-z0-9]{14}\.[0-9a-f]{40,}+"),
)
# These are known by their middle, and this is what comes before it.
_HEADS = {":AA": r"\d{8,12}$", "-us": r"[0-9a-f]{32}$", "Q~": r"[\w~.-]{4}$", ".atlasv1.": r"\w*$"}
# Prefixes that are followed by a long run of random characters.
_VENDORS = {
    "digitalocean": "dop_v1_ doo_v1_ dor_v1_",
    "docker": "dckr_pat_ dckr_oat_",
    "shopify": "shpat_ shpss_ shpca_ shppa_",
    "square": "sq0atp- sq0csp- EAAA",
    "vault": "hvs. hvb. hvr.",
    "doppler": "dp.pt. dp.st. dp.sa. dp.ct.",
    "linear": "lin_api_ lin_oauth_",
    "notion": "ntn_ secret_",
    "atlassian": "ATATT ATCTT ATBB",
    "databricks": "dapi",
    "grafana": "glsa_ glc_",
    "sentry": "sntrys_ sntryu_",
    "supabase": "sbp_ sb_secret_",
    "planetscale": "pscale_tkn_ pscale_pw_ pscale_oauth_",
    "postman": "PMAK-",
    "pulumi": "pul-",
    "new-relic": "NRAK- NRII-",
    "netlify": "nfp_",
    "fly": "fo1_ fm1r_ fm2_",
    "tailscale": "tskey-",
    "rubygems": "rubygems_",
    "groq": "gsk_",
    "xai": "xai-",
    "perplexity": "pplx-",
    "replicate": "r8_",
    "pinecone": "pcsk_",
    "langsmith": "lsv2_",
    "tavily": "tvly-",
    "nvidia": "nvapi-",
    "figma": "figd_",
    "brevo": "xkeysib- xsmtpsib-",
    "resend": "re_",
    "heroku": "HRKU-",
    "render": "rnd_",
    "neon": "npg_ napi_",
    "circleci": "CCIPAT_",
    "buildkite": "bkua_",
    "sonar": "sqp_ squ_ sqa_",
    "jfrog": "AKCp cmVmdGtu",
    "onepassword": "ops_eyJ",
    "mapbox": "sk.eyJ",
    "hubspot": "pat-na1- pat-eu1-",
    "alibaba": "LTAI",
    "google": "1//0",
    "slack": "xoxc- xoxd- xoxe.",
    "api": "sk- sk_ pat_ tok_ key_",
}
_RUN = r"[\w+-]++(?>(?:[./=][\w+=-]{8,}+)*)"
_PREFIXES = [(f"{name}-token", each) for name, group in _VENDORS.items() for each in group.split()]


def find(text: str) -> Iterator[Span]:
    known = list(_by_pattern(text))
    yield from known
    # Where both fit, the pattern knows the vendor better.
    starts = {span[0] for span in known}
    yield from (span for span in _by_prefix(text) if span[0] not in starts)


def _by_pattern(text: str) -> Iterator[Span]:
    for kind, prefix, rest in _SHAPES:
        if prefix not in text:
            continue
        start = re.escape(prefix)
        is_free = rest is _PEM or prefix in _HEADS or prefix[0] == "/"
        for match in compiled(start + ("" if is_free else _edge(start)) + rest).finditer(text):
            at = match.start()
            if prefix in _HEADS and (head := compiled(_HEADS[prefix]).search(text, at - 32, at)):
                at = head.start()
            yield at, match.end(), kind


def _by_prefix(text: str) -> Iterator[Span]:
    for kind, prefix in _PREFIXES:
        end = 0
        for at in occurrences(text, prefix):
            if at >= end and not text[at - 1 : at].strip("=:\"'`([{<>,@ \t\n"):
                run = compiled(_RUN).match(text, at + len(prefix))
                end = run.end() if run else at
                if run and is_random(run[0], 12 if prefix == "npg_" else 20):
                    yield at, end, kind


def _edge(start: str) -> str:
    """Not the tail of a longer word, though an escape such as \\n or %3D may come first."""
    return rf"(?:(?<![A-Za-z0-9]{start})|(?<=\\[nrt]{start})|(?<=%[23][0-9A-F]{start}))"
