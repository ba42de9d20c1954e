"""Commands that drop what a container runtime, a cluster, a cloud or a host keeps."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from second_brain import shell
from second_brain.guards.steps import Step
from second_brain.guards.verdicts import Scene, Verdict, shown


class Drop(NamedTuple):
    programs: str
    command: str  # A pattern for the start of its words, less the program and the options.
    flags: str = ""  # If there are any, it needs one of them.


CONTAINERS = "docker podman nerdctl docker-compose podman-compose"
DATA = (
    Drop(CONTAINERS, r"(compose )?down", "-v --volumes"),
    Drop(CONTAINERS, r"volume (rm|remove|prune)|system reset|machine (rm|reset)"),
    Drop(CONTAINERS, r"system prune", "--volumes"),
    Drop("supabase", r"stop", "--no-backup"),
    Drop("aws", r"s3 rm", "--recursive"),
    Drop("aws", r"s3 rb", "--force"),
    Drop("gsutil gcloud", r"(storage )?rm", "-r -R --recursive"),
    Drop("mc", r"rm|rb", "-r --recursive --force"),
    Drop("s3cmd", r"del|rm|rb", "-r --recursive"),
    Drop("rclone", r"purge|delete"),
    Drop("az", r"storage (blob|file) delete-batch"),
    Drop("bq", r"rm"),
    Drop("firebase", r"firestore:delete|firestore:databases:delete|database:remove"),
    Drop("kafka-topics kafka-topics.sh", r".*", "--delete"),
    Drop("etcdctl", r"del", "--prefix --from-key"),
    Drop("rabbitmqctl", r"reset|force_reset|delete_vhost|purge_queue|delete_queue"),
    Drop("zfs zpool", r"destroy"),
    Drop("lvremove vgremove", r".*"),
    Drop("crontab", r".*", "-r"),
)
# What a cloud cannot make again from a manifest. A function or a firewall rule is not among them.
AWS = (
    r"\S+ (terminate-(instances|environment)|schedule-key-deletion|delete-(db-\S+|cluster|stack"
    r"|table|bucket|volume|snapshot|file-system|repository|secret|user-pool|hosted-zone|domain"
    r"|cache-cluster|replication-group|backup-vault|stream|queue|log-group|vpc|nodegroup))"
)
CLOUD = (
    r"(\S+ ){0,3}(projects?|group|instances?|clusters?|databases?|db|servers?|flexible-server"
    r"|disks?|snapshots?|buckets|account|container|repositories|secrets|keyvault|vm|aks|acr|cosmosdb"
    r"|webapp|droplet|volume|apps?|managed-zones|zone) (delete|rm)"
)
# Pods, jobs and deployments come back with the next `apply`.
CLUSTER = (
    r"delete (\S+,)?(ns|namespaces?|pvc?|persistentvolume(claim)?s?|sts|statefulsets?|crds?"
    r"|customresourcedefinitions?|nodes?|secrets?|project|all)([,/]\S*)?"
)
INFRASTRUCTURE = (
    Drop("terraform tofu terragrunt", r"(run-all |run )?destroy|state rm|workspace delete"),
    Drop("terraform tofu terragrunt", r"(run-all |run )?apply", "-destroy --destroy"),
    Drop("pulumi", r"destroy|down|stack rm"),
    Drop("cdk aws-cdk cdktf vagrant helmfile", r"destroy"),
    Drop("serverless sls sst kamal", r"remove"),
    Drop("sam amplify copilot", r"(app |env )?delete"),
    Drop("azd", r"down"),
    Drop("kubectl oc k3s microk8s", rf"(kubectl )?{CLUSTER}"),
    Drop("kubectl oc", r"delete", "--all -A --all-namespaces"),
    Drop("helm", r"uninstall|delete|del|un"),
    Drop("eksctl kops", r"delete (cluster|nodegroup)"),
    Drop("aws", AWS),
    Drop("gcloud az doctl hcloud scw", CLOUD),
    Drop("gh glab", r"(repo|release|issue|project|gist|codespace) delete"),
    Drop("heroku", r"(apps:|addons:)?destroy|apps:delete"),
    Drop("fly flyctl", r"((apps?|volumes?|vol|postgres|pg|mpg|redis) )?(destroy|delete)"),
    Drop("vercel", r"(projects? |domains? )?(rm|remove)"),
    Drop("netlify", r"sites:delete"),
    Drop("railway", r"(volume |environment |project )?delete"),
    Drop("wrangler", r"(d1 |r2 bucket |kv[ :]namespace |pages project )?delete"),
    Drop("supabase neon neonctl", r"(projects?|databases?) delete"),
    Drop("turso pscale", r"(db|database|group) (destroy|delete)"),
    Drop("npm pnpm", r"unpublish"),
)
# Options that may stand before a subcommand, and take a value.
VALUED = """-f --file -p --project-name --profile --env-file --project-directory -n --namespace
    --context --kube-context --kubeconfig -H --host -R --repo --region --project --endpoint-url
    --output -C --cwd --stack -a --app --config --workdir --subscription -l --selector""".split()
THROWAWAY = (
    r"(?i)(?<![a-z])(?:tests?|te?mp|ci|e2e|scratch|preview|pr-\d+|minikube|localstack)(?![a-z])"
    r"|\bkind-|//(?:localhost|127\.0\.0\.1)\b"
)


def drops(step: Step, scene: Scene) -> Iterator[Verdict]:
    for each in _here_or_there(step):
        if _is_harmless(each) or _is_throwaway(each):
            continue
        what = shown(" ".join([each.program, *_plain(each)[:3]]))
        if any(_matches(each, drop) for drop in DATA):
            reason = f"{what} deletes stored data for good, and nothing says that is for tests."
            instead = "leave the data, take a copy first, or let the person do it."
            yield Verdict("data-wipe", "ask", reason, instead)
        elif any(_matches(each, drop) for drop in INFRASTRUCTURE) or _deletes_by_api(each):
            reason = f"{what} removes something that is deployed or hosted, with what it holds."
            instead = "show the person what would go, and let them do it."
            yield Verdict("teardown", "ask", reason, instead)


def _here_or_there(step: Step) -> list[Step]:
    """The step, or the commands that it gives to another machine."""
    if step.program != "ssh":
        return [step]
    pairs = pairwise(step.words)
    said = [b for a, b in pairs if a not in ("-i", "-p", "-o", "-l", "-J", "-F")]
    host = next((n for n, word in enumerate(said) if word[:1] != "-"), len(said))
    line = " ".join(said[host + 1 :])[:4000]
    named = " ".join(said[host : host + 1])
    return [Step(words, step.cwd, setting=named) for words in shell.commands(line)]


def _plain(step: Step) -> list[str]:
    return [b for a, b in pairwise(step.words) if b[:1] != "-" and a not in VALUED]


def _matches(step: Step, drop: Drop) -> bool:
    # `npx vercel@latest` names a version.
    if step.program.partition("@")[0] not in drop.programs.split():
        return False
    flags = drop.flags.split()
    letters = "".join(flag[1] for flag in flags if len(flag) == 2)
    if flags and not step.has(letters, *flags):
        return False
    return re.match(rf"(?:{drop.command})(?: |$)", " ".join(_plain(step))[:1000]) is not None


def _deletes_by_api(step: Step) -> bool:
    if step.program not in ("gh", "glab") or step.words[1:2] != ["api"]:
        return False
    is_delete = any(re.fullmatch(r"(?i)(-X|--method=)?delete", word) for word in step.words)
    whole = r"/?(repos/[^/]+|projects|orgs|groups)/[^/]+/?"
    return is_delete and any(re.fullmatch(whole, word) for word in step.words)


def _is_harmless(step: Step) -> bool:
    if step.program.startswith("vercel") and step.has("s", "--safe"):
        return True  # It spares whatever is live.
    return step.is_rehearsal


def _is_throwaway(step: Step) -> bool:
    # An option's own name, such as `--skip-preview`, says nothing of the target.
    values = (word.partition("=")[2] if word[:1] == "-" else word for word in step.words[1:])
    return re.search(THROWAWAY, " ".join([*values, step.setting])[:4000]) is not None
