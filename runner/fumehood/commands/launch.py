"""`run`, `shell` and `exec`, when no running keeper could take them: ask what must be asked, and start a sandbox."""

import shlex

from fumehood import consent, container, lifecycle, messages, project, request, session, store, views
from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.plan import Plan
from fumehood.settings import offered
from fumehood.settings.trust import UntrustedError


def _choose_project(context: Context) -> Context:
    if (root := consent.root_to_offer(context)) and not context.user_settings.dry_run:
        where = views.short(root, context.dirs.home)
        question = f"This folder is part of the repository {where}. Give the sandbox all of it, so that git works?"
        project.remember_answer(root, context.dirs, messages.confirm(question, default=True))
        return Context(context.call)
    return context


def _plan(context: Context) -> Plan:
    try:
        return lifecycle.plan_for(context)
    except UntrustedError as error:
        if not consent.can_ask(context):
            raise
        messages.say(error.problem)
        consent.ask_trust(error.file)
        return lifecycle.plan_for(context)


def _offer_grants(context: Context) -> bool:
    """Whether the user took any."""
    from fumehood.bridges.needs import evident_needs

    answered, taken = offered.answers(context.project, context.dirs), False
    for key, reason in evident_needs(context):
        if key not in answered and key not in context.settings.sources:
            granted = messages.confirm(f"{reason[0].upper()}{reason[1:]}. Grant --{key} in this project?")
            offered.remember(context.project, context.dirs, key, granted)
            taken |= granted
    return taken


def _point_out_secrets(context: Context, plan: Plan) -> None:
    from fumehood.guard.secrets import likely_secrets

    if found := likely_secrets(context, plan):
        messages.say(f"the agent can read these, which look like secrets: {', '.join(found)}; `--hide GLOB` hides them")


def _get_consent(context: Context, plan: Plan) -> None:
    if not (new := consent.unseen(context, plan)):
        return
    if not context.settings.yes:
        rows = views.reach(plan)
        first = len(new) == len(rows)
        marked = rows if first else [(kind, f"{text}  (new)" if (kind, text) in new else text) for kind, text in rows]
        messages.say(f"this sandbox will have{'' if first else ' more than before'}:\n{views.table(marked, '  ')}")
        if first:
            _point_out_secrets(context, plan)
        if not messages.confirm("Start it?", default=True):
            raise UsageError("not started", "`fumehood --help` lists what you can change")
    consent.accept(plan)


def _warn_of_limits(context: Context, plan: Plan) -> None:
    """Once for each engine, and whenever the user asks for such a limit."""
    lost = [
        key for key, value in plan.limits._asdict().items() if not (value or (key == "pids" and plan.process_ceiling))
    ]
    record = plan.dirs.cache / f"warned-{plan.engine.name}-{'-'.join(lost)}"
    if lost and (not record.exists() or any(key in context.settings.sources for key in lost)):
        messages.say(f"warning: {plan.engine.name} cannot limit {' or '.join(lost)} here; see `fumehood doctor`")
        store.write_atomically(record, b"", durable=False)


def _print_plan(context: Context, plan: Plan) -> None:
    wanted = request.make_request(context, plan)
    rows = [*views.details(plan), ("command", shlex.join(wanted.argv))]
    print(messages.harmless(f"{views.table(rows)}\n\n{shlex.join(container.run_arguments(plan, 'NAME'))}"))


def launch(context: Context, words: list[str]) -> int:
    context = _choose_project(context)
    plan = _plan(context)
    if context.settings.dry_run:
        _print_plan(context, plan)
        return 0
    request.make_request(context, plan)  # For its errors, which a keeper leaves to us.
    if consent.unseen(context, plan) and not context.settings.yes and _offer_grants(context):
        context = Context(context.call)
        plan = _plan(context)
    _get_consent(context, plan)
    _warn_of_limits(context, plan)
    if plan.unmounted_repository:
        folder = plan.unmounted_repository
        messages.say(f"git will not work inside: .git names {folder}, which does not name this project back")
    return lifecycle.with_keeper(context, plan, lambda keeper: session.join([keeper], context.call))


def offer_packages(context: Context, names: list[str]) -> None:
    """What --allow-pkg installed goes with the sandbox, unless it is added to the image."""
    messages.say(f"the agent installed {' '.join(names)}; to keep: fumehood pkg add --project --apt {' '.join(names)}")
    if messages.has_terminal() and messages.confirm("Add to this project's image now?"):
        from fumehood.image.commands import add_packages

        add_packages(context, "apt", names, project=True)
