"""The faults that the `passes` suite must catch."""

from vkbench.faults.fault import Fault, Info, altered, in_timed_work, pipeline_state
from vkbench.faults.work import DEPTH_TEST_OFF, DRAWS_SKIPPED, HALF_THE_WORK, SUBMISSIONS_SKIPPED
from vkbench.gpu.binding.api import vk
from vkbench.kit.suite import Trial


def _load_changed(name: str, old: str, new: str) -> Fault:
    def change(info: Info) -> Info:
        before, after = (getattr(vk, f"ATTACHMENT_LOAD_OP_{each}") for each in (old, new))
        attachments = info["pAttachments"]
        return {
            "pAttachments": [each | {"loadOp": after} if each["loadOp"] == before else each for each in attachments]
        }

    return altered(name, "CreateRenderPass", change)


def _skipped(name: str, command: str) -> Fault:
    return in_timed_work(name, lambda: {command: lambda *_arguments: None})


DEPTH = "D16_UNORM"
BLENDING_OFF = Fault(
    "blending off", lambda: pipeline_state("pColorBlendState", pAttachments=[{"colorWriteMask": 0b1111}])
)

TRIALS = (
    Trial(_load_changed("a load taken for a clear", "LOAD", "CLEAR"), {"experiment": "load", "design": "load"}),
    Trial(
        _load_changed("a clear skipped", "CLEAR", "LOAD"), {"experiment": "load", "design": "clear", "target": DEPTH}
    ),
    Trial(_skipped("a clear command skipped", "CmdClearColorImage"), {"experiment": "load", "design": "clear-image"}),
    Trial(DEPTH_TEST_OFF, {"experiment": "store", "design": "discard", "target": DEPTH}),
    Trial(DRAWS_SKIPPED, {"experiment": "gbuffer", "design": "subpasses"}),
    Trial(SUBMISSIONS_SKIPPED, {"experiment": "gbuffer", "design": "separate"}),
    Trial(HALF_THE_WORK, {"experiment": "usage", "design": "storage"}),
    Trial(BLENDING_OFF, {"experiment": "target", "design": "blend", "target": "R5G6B5_UNORM_PACK16"}),
)
