"""Ray Train without three helper processes that a trial has no use for.

Each takes seconds of imports at the start of a trial, and two could outlive the search.
"""

from typing import Any

import ray
from ray.core.generated.gcs_pb2 import PlacementGroupTableData  # type: ignore[attr-defined]
from ray.train.v2._internal.callbacks.datasets import DatasetsCallback
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2._internal.exceptions import WorkerHealthCheckFailedError
from ray.train.v2._internal.execution.scaling_policy import FixedScalingPolicy
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from ray.util.placement_group import PlacementGroup, remove_placement_group


class LeanTrainer(DataParallelTrainer):
    """A trainer without Ray Data's helpers, and without Train's cleaner of placement groups.

    The cleaner needs Ray's dashboard, and fails beside a second Ray. See `free_worker_groups`.
    """

    def _initialize_and_run_controller(self, **settings: Any) -> Any:
        settings["scaling_policy"] = _Unannounced(self.scaling_config)  # type: ignore[arg-type]
        unused = DatasetsCallback, PlacementGroupCleanerCallback
        settings["callbacks"] = [c for c in settings["callbacks"] if not isinstance(c, unused)]
        return super()._initialize_and_run_controller(**settings)


class _Unannounced(FixedScalingPolicy):
    """Starts no coordinator for Ray Data. An autoscaler sees the waiting workers by itself."""

    def _send_resource_request(self) -> None:
        pass

    def _maybe_send_resource_request(self) -> None:
        pass

    def _cancel_resource_request(self) -> None:
        pass


def is_lost_worker(error: Exception) -> bool:
    return isinstance(error, WorkerHealthCheckFailedError)


def free_worker_groups(*, in_use_too: bool = False) -> None:
    """Free the workers of Train controllers that died. Ray would do so only at the job's end."""
    job = ray.get_runtime_context().get_job_id()
    table = ray._private.state.state._connect_and_get_accessor().get_placement_group_table()
    for group in map(PlacementGroupTableData.FromString, table):
        actor = ray.ActorID(group.creator_actor_id)
        if group.creator_job_id.hex() != job or group.state == group.REMOVED or actor.is_nil():
            continue
        creator = ray._private.state.actors(actor.hex())
        if creator.get("ActorClassName") == "TrainController" and (
            in_use_too or creator["State"] == "DEAD"
        ):
            remove_placement_group(PlacementGroup(ray.PlacementGroupID(group.placement_group_id)))
