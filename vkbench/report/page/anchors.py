"""The names of the places in the report that links lead to."""

OWN_ANCHORS = ("worse", "findings", "statuses", "devices", "theme", "viewer")


def section_anchor(suite: str) -> str:
    """A suite's section has its name, unless the page needs that for itself."""
    return f"suite-{suite}" if suite in OWN_ANCHORS or not suite else suite


def row_anchor(run: int, identity: str) -> str:
    return f"run-{run + 1}/{identity}" if run else identity


def pictures_anchor(run: int, identity: str) -> str:
    return f"pictures/{row_anchor(run, identity)}"
