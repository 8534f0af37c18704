from fumehood.context import Context
from fumehood.plan import Plan


def amend(plan: Plan, context: Context) -> Plan:
    return plan
