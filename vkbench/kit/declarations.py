"""Finds the slips in a suite's answers and card, each of which would otherwise only leave something unsaid."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from vkbench.errors import InputError, unknown
from vkbench.kit.suite import Suite
from vkbench.results.presentation import CHOSEN_VALUES, FIELD, GRAMMAR, TIME_NAME, Answer, CardFigure, Value

RELATIONS_OF_TIMES = ("is", "faster", "slower", "tied")
RELATIONS_OF_METRICS = (None, "better", "worse", "tied")


def check_declarations(suite: Suite) -> None:
    """Raises InputError."""
    names = _Names(suite)
    try:
        for rule in suite.findings or ():
            if isinstance(rule, Answer):
                names.check_answer(rule)
        for figure in suite.card:
            names.check_card_figure(figure)
    except InputError as error:
        raise InputError(f"suite {suite.name}: {error}") from None


class _Names:
    def __init__(self, suite: Suite) -> None:
        self._parsing = {axis.name: axis for axis in suite.axes}
        self._axes = [axis.name for axis in suite.info().axes]
        self._metrics = [TIME_NAME, *(metric.name for metric in suite.metrics)]

    def check_answer(self, rule: Answer) -> None:
        if isinstance(rule.sentences, str):
            raise InputError(f"`sentences` takes a tuple, so put a comma after {rule.sentences!r}")
        self._check_params({rule.axis: (), rule.per or rule.axis: ()} | rule.at)
        _require("metric", rule.quality or TIME_NAME, self._metrics)
        for choices in rule.sentences:
            for field in FIELD.findall(choices if isinstance(choices, str) else "".join(choices)):
                try:
                    self._check_field(rule.axis, field)
                except InputError as error:
                    raise InputError(f"{{{field}}}: {error}") from None

    def check_card_figure(self, figure: CardFigure) -> None:
        values = (figure.value,) if figure.over is None else (figure.value, figure.over)
        self._check_params(figure.at | {figure.axis: values})
        _require("metric", figure.metric, self._metrics)

    def _check_field(self, axis: str, field: str) -> None:
        if field == "ties":
            return
        parts = GRAMMAR.fullmatch(field)
        if not parts or parts["relation"] not in _allowed_relations(bool(parts["test"]), parts["name"]):
            raise InputError("this is not a field that `Answer` describes")
        for value in filter(None, (parts["one"], parts["other"])):
            self._check_value(axis, value, CHOSEN_VALUES)
        if parts["test"] or parts["relation"]:
            _require("metric", parts["name"] or TIME_NAME, self._metrics)
        else:
            _require("metric or axis", parts["name"] or TIME_NAME, self._metrics + self._axes)

    def _check_params(self, params: Mapping[str, Value | tuple[Value, ...]]) -> None:
        for axis, values in params.items():
            _require("axis", axis, self._axes)
            for value in values if isinstance(values, tuple) else (values,):
                self._check_value(axis, str(value))

    def _check_value(self, axis: str, word: str, also: Sequence[str] = ()) -> None:
        """A value must be spelt as a case has it. The user's textures may have any name."""
        if axis not in self._parsing or word in also:
            return
        declared = self._parsing[axis]
        values = [*declared.default, *(declared.quick or ())]
        with suppress(InputError):
            values += declared.values([word])
        _require(axis, word, [*map(str, values), *also])


def _allowed_relations(is_condition: bool, name: str | None) -> Sequence[str | None]:
    if not is_condition:
        return (None, "vs")
    return RELATIONS_OF_TIMES if name in (None, TIME_NAME) else RELATIONS_OF_METRICS


def _require(kind: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise unknown(kind, name, known)
