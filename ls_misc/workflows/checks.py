"""What ``setup`` checks. Unless a result is ``ok``, its message says how to mend it."""

from typing import Literal

from ls_misc.collect.content import origins_in
from ls_misc.collect.gold import GoldAnswers
from ls_misc.collect.tasks import collect
from ls_misc.errors import InputError, NotFoundError
from ls_misc.questions.config.parse import parse_config
from ls_misc.questions.notes import role_of
from ls_misc.settings import Job, Rules
from ls_misc.studio.client import PREFILL_WARNING, Project, Studio, condition
from ls_misc.studio.views import count_tasks, other_model
from ls_misc.studio.webhooks import address_refusal, list_webhooks, listener_answers
from ls_misc.wording import listing, plural
from ls_misc.workflows.analyse import CheckedJob
from ls_misc.workflows.honeypots import RANDOM_ORDER, HoneypotPlan, stream_order

Level = Literal["ok", "warning", "problem"]
_Result = tuple[Level, str]

SQLITE_ADVICE = (
    "The server uses SQLite, so ls-misc writes slowly, and not while it sees an import. Label "
    "Studio drops the annotations and predictions of an import that begins during anybody's write: "
    "check their count after each import, or move to PostgreSQL."
)


def check_gold(gold: GoldAnswers, plan: HoneypotPlan) -> _Result:
    """Count the tasks that the gold file answers, and pass on its warnings."""
    message = f"The answers of {plural(len(gold.tasks), 'task')} are known."
    if n_plain := len(gold.tasks - {task.id for task in plan.wanted}):
        message += f" --honeypots would give {n_plain:,} of them to every annotator."
    return "warning" if gold.warnings else "ok", " ".join([message, *gold.warnings])


def check_honeypots(project: Project, plan: HoneypotPlan, *, acts: bool) -> _Result:
    """Check that the honeypots reach everybody, in random order, without their answers."""
    fix = "Run this with --gold and --honeypots again."
    if not acts and (lost := sum(not task.is_honeypot for task in plan.wanted)):
        return "warning", f"Label Studio has reset the overlap of {plural(lost, 'honeypot')}. {fix}"
    if not acts and plan.predictions:
        return "problem", f"Predictions of ours show the answers of some honeypots. {fix}"
    if {**stream_order(project), **plan.settings} != RANDOM_ORDER:
        return "warning", f"The stream's order is not random, so they may come together. {fix}"
    if plan.keeps_note and not plan.note.is_complete:
        return "warning", (
            f"{plan.path.parent} had no note of some honeypots, so --no-honeypots here may not "
            "restore the settings from before them."
        )
    late = ""
    if project.overlap > 1:
        late = " Whoever starts late meets first those that the others have done."
    return "ok", (
        f"Every annotator gets {plural(len(plan.wanted), 'honeypot')} among the other tasks."
        f"{late} To score people on them, give --gold to every command or "
        "keep it with --save."
    )


def check_undo_without_note(project: Project, plan: HoneypotPlan) -> _Result:
    """Say what cannot be undone of honeypots that were made from another state folder."""
    return "problem", (
        f"{plan.path.parent} had no note of what came before these honeypots. They go back to the "
        f"project's overlap of {project.overlap}, but its order of tasks may stay random. Run this "
        "again with the --state-dir that made them, or a sync from there puts them back. If that "
        "folder is lost, choose Task Sampling under Settings > General."
    )


def check_token(studio: Studio) -> _Result:
    """Name the token's user. A token that is refused raises an error that says how to mend it."""
    user = studio.request("GET", "api/current-user/whoami", expect="id")
    return "ok", f"Signed in to {studio.url} as {user.get('email')}."


def check_questions(project: Project) -> _Result:
    """List the controls that will be aggregated, and those that will not."""
    try:
        config = parse_config(project.label_config)
        collect([], config, Rules())
    except InputError as error:
        return "problem", f"{error} Change it under Settings > Labeling Interface."
    optional = [q.name for q in config.questions if role_of(q) == "optional"]
    others = {**config.not_aggregated, **config.side_boxes}
    message = f"Will aggregate {listing(q.name for q in config.asked) or 'no other control'}."
    if left_out := [f"{name} ({kind})" for name, kind in others.items() if name not in optional]:
        message += f" Will leave out {listing(left_out)}."
    if optional:
        message += f" Will merge the text in {listing(optional)} if annotators fill it in alike."
    return "ok", message


def check_options(studio: Studio, job: Job) -> _Result:
    """Check that the job's method and rules suit the project, and that its users exist."""
    try:
        checked = CheckedJob.read(studio, job)
    except (InputError, NotFoundError) as error:
        return "problem", str(error)
    if unknown := [name for name in checked.rules.users if not name.isdecimal()]:
        return "problem", f"No user is {listing(unknown)}. Copy the email from Organization."
    return "ok", "The method and the rules suit this project."


def check_overlap(
    studio: Studio, project: Project, job: Job, plan: HoneypotPlan, *, changing: bool
) -> _Result:
    """Check that something checks each vote, and that the server has enough users."""
    overlap = project.overlap
    fix = f"Run `ls-misc setup --project {project.id} --overlap {overlap if overlap > 1 else 3}`."
    if overlap == 1 and plan.wanted:
        return "ok", "Each task goes to one annotator, who is measured on the honeypots."
    if overlap == 1 and _has_content(project, job):
        return "ok", (
            "Each task goes to one annotator. Their labels are checked against the tasks' content, "
            "once it has shown that it predicts them. To compare people too, add --overlap 3."
        )
    if overlap == 1:
        return "warning", f"Each task goes to one annotator, so there is nothing to compare. {fix}"
    if 0 < (members := len(studio.users())) < overlap:
        return "warning", (
            f"Each task needs {overlap} annotators, but the server has {plural(members, 'user')}. "
            "Invite more under Organization, each with a login of their own."
        )
    if project.overlap_share < 100:
        return "ok", (
            f"{project.overlap_share} % of tasks go to {overlap} annotators, and the rest to one."
        )
    below = [condition("overlap", "less", overlap)]
    if not changing and (short := count_tasks(studio, project.id, below)):
        return "warning", f"The overlap is {overlap}, but lower on {plural(short, 'task')}. {fix}"
    return "ok", f"Each task goes to {overlap} annotators."


def _has_content(project: Project, job: Job) -> bool:
    """Whether the job would read the tasks' content for some question."""
    if job.rules.content_under(job.method.name) == "off":
        return False
    try:
        config = parse_config(project.label_config)
    except InputError:  # The check of the questions reports it.
        return False
    return bool(origins_in(config, config.asked, job.rules))


def check_prefill(studio: Studio, project: Project, n_exposed: int) -> _Result:
    """Say what annotators are shown. ``n_exposed`` open tasks have a prediction of ours."""
    if project.prefills and n_exposed:
        return "problem", (
            f"Annotators can see the consensus on {plural(n_exposed, 'open task')}, because "
            f"pre-labelling is on. Run `ls-misc sync --project {project.id}`, which removes it."
        )
    if project.prefills_consensus:
        return "problem", PREFILL_WARNING
    only_finished = "While pre-labelling is on, only finished tasks get a prediction of ours."
    if project.prefills and (model := other_model(studio, project)):
        return "warning", (
            f"The label stream opens tasks with the answers of {model} filled in. People who "
            "accept them are not independent votes, and `ls-misc report` shows who does so without "
            f'checking. {only_finished} For blind votes, turn off "Use predictions to prelabel '
            'tasks" under Settings > Annotation.'
        )
    message = (
        'The label stream does not show the consensus. Have annotators use "Label All Tasks": a '
        "task opened from the grid shows it, with their colleagues' answers."
    )
    if project.prefills and project.overlap > 1:
        message += f" {only_finished} To turn that off, add --overlap {project.overlap}."
    return "ok", message


def check_webhooks(studio: Studio, project: int, url: str | None) -> _Result:
    """Check that Label Studio would accept ``url``, or else check our registered webhook."""
    ours = next((hook for hook in list_webhooks(studio, project) if hook.ours), None)
    if ours and ours.lacks_token:
        return "warning", (
            "Our webhook's header holds no webhook token. If it holds the listener's secret, every "
            "member can read that. Change the secret and restart `ls-misc listen`, which repairs "
            "the webhook."
        )
    if url is None:
        if ours is None:
            return "ok", (
                "None is registered, and sync needs none. To try an address for `ls-misc listen`, "
                "add --public-url."
            )
        if not ours.sends_every_change:
            return "warning", (
                "Our webhook is turned off or misses some events. Start `ls-misc listen` with "
                "--public-url again, which repairs it."
            )
        url = ours.url
    if refusal := address_refusal(studio, project, url):
        return "problem", refusal
    if not listener_answers(url):
        return "warning", (
            f"Label Studio accepts {url}, but nothing answers there from this machine. Start "
            "`ls-misc listen`, with --host if it is reached from elsewhere. A name that only Label "
            "Studio's network knows may still work."
        )
    return "ok", (
        f"Label Studio accepts {url}, and it answers from this machine. Delivery is not tested: "
        "Label Studio sends no test event, and its own network may differ."
    )
