"""The files in cluster/, against the schemas of the programs that read them."""

import importlib.metadata
import json
import re
import shlex
import shutil
import subprocess

import jsonschema
import pytest
import typer
import yaml
from ray.autoscaler._private.kuberay import autoscaling_config
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.runtime_env import RuntimeEnv

from idiomsearch.cli import app
from idiomsearch.config.space_file import load_space
from idiomsearch.errors import InputError
from idiomsearch.search.ray import capacity
from idiomsearch.search.runtime.request import Request, Workload
from tests.cluster.helpers import REPOSITORY
from tests.search.helpers import command

CLUSTER = REPOSITORY / "cluster"


def read(name):
    return yaml.safe_load((CLUSTER / name).read_text())


def closed(schema):
    """Kubernetes drops or refuses unknown fields, where JSON Schema lets them pass."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False} | inner if "properties" in schema else inner


def ray_cluster():
    job = read("kuberay.yaml")
    metadata = {"name": "search", "namespace": "default"}
    spec = job["spec"]["rayClusterSpec"]
    return job | {"kind": "RayCluster", "metadata": metadata, "spec": spec}


@pytest.mark.parametrize("kind", ["rayjobs", "rayclusters"])
def test_the_ray_job_fits_kuberays_schemas(kind, public_data):
    text = (public_data / "kuberay" / f"ray.io_{kind}.yaml").read_text()
    definition = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["spec"]
    [version] = [version for version in definition["versions"] if version["name"] == "v1"]
    schema = closed(version["schema"]["openAPIV3Schema"])
    document = read("kuberay.yaml") if kind == "rayjobs" else ray_cluster()
    assert (document["apiVersion"], document["kind"]) == ("ray.io/v1", definition["names"]["kind"])
    validator = jsonschema.Draft4Validator(schema)
    validator.validate(document)
    assert not validator.is_valid(document | {"spec": document["spec"] | {"misspelt": 1}})


def test_the_ray_jobs_entrypoint_is_a_search_of_a_bundled_space():
    program, name, *arguments = shlex.split(read("kuberay.yaml")["spec"]["entrypoint"])
    parsed = typer.main.get_command(app).commands[name].make_context(name, arguments).params
    assert (program, name) == ("idiomsearch", "search")
    assert load_space(parsed["space"]).searched


def test_the_launcher_file_fits_rays_schema():
    config = prepare_config(read("launcher.yaml"))
    validate_config(config)
    with pytest.raises(jsonschema.ValidationError):
        validate_config(config | {"misspelt": 1})


def test_the_launchers_workers_see_their_card_and_have_a_role_of_their_own():
    config = prepare_config(read("launcher.yaml"))
    assert "--env NVIDIA_VISIBLE_DEVICES=all" in config["docker"]["worker_run_options"]
    profile = config["available_node_types"]["gpu"]["node_config"]["IamInstanceProfile"]
    assert profile["Name"] != "ray-autoscaler-v1"  # the head's


@pytest.mark.parametrize("recipe", ["kuberay", "launcher"])
def test_a_head_with_no_worker_yet_plans_for_all_that_may_come(recipe, monkeypatch):
    if recipe == "kuberay":
        config = capacity.kuberay_config(ray_cluster())
    else:
        config = prepare_config(read("launcher.yaml"))
    monkeypatch.setattr(capacity, "autoscaler_config", lambda: config)
    monkeypatch.setattr(capacity.ray, "nodes", lambda: [{"Alive": True, "Resources": {}}])
    nodes = capacity.possible_nodes(may_scale=True)
    request = Request.settle(load_space("gpu-zero-shot").resources, nodes, Workload(20, 10**9))
    assert (request.gpus, request.fits(nodes)) == (1, 8)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"rayStartParams": {"num-gpus": "2", "resources": r'"{\"accelerator_type:T4\": 1}"'}},
        {"resources": {"CPU": "1500m", "memory": "2G", "fast_disk": "3"}, "numOfHosts": 2},
    ],
)
def test_kuberays_nodes_are_counted_as_its_autoscaler_counts_them(changes):
    cluster = ray_cluster()
    cluster["spec"]["workerGroupSpecs"][0] |= changes
    rays = autoscaling_config._derive_autoscaling_config_from_ray_cr(cluster)
    ours = capacity.kuberay_config(cluster)
    assert capacity.largest_cluster(ours) == capacity.largest_cluster(rays)


def test_recipes_lists_and_prints_the_files():
    listed = json.loads(command("recipes", "--json"))
    assert sorted(listed) == sorted(file.name for file in CLUSTER.iterdir() if file.is_file())
    assert all(description.endswith(".") for description in listed.values())
    assert command("recipes", "slurm.sh") == (CLUSTER / "slurm.sh").read_text()
    with pytest.raises(InputError, match=r'Did you mean "kuberay\.yaml"'):
        command("recipes", "kuberay")


def test_the_installing_recipe_names_this_versions_wheel():
    [wheel] = read("install.yaml")["pip"]
    assert f"/idiomsearch-{importlib.metadata.version('idiomsearch')}-" in wheel


def test_the_runtime_environments_are_rays():
    inline = yaml.safe_load(read("kuberay.yaml")["spec"]["runtimeEnvYAML"])
    for fields in (read("runtime-env.yaml"), read("install.yaml"), inline):
        assert set(RuntimeEnv(**fields)) <= RuntimeEnv.known_fields


def test_the_image_is_built_from_files_that_exist_with_the_ray_that_kuberay_is_told():
    for line in re.findall(r"^COPY (.*) \S+$", (CLUSTER / "Dockerfile").read_text(), re.MULTILINE):
        assert all((REPOSITORY / name).exists() for name in line.split()), line
    pinned = (REPOSITORY / "constraints.txt").read_text().splitlines()
    assert f"ray=={ray_cluster()['spec']['rayVersion']}" in pinned


def test_the_image_looks_for_the_driver_where_gke_mounts_it():
    assert "LD_LIBRARY_PATH=/usr/local/nvidia/lib64" in (CLUSTER / "Dockerfile").read_text()


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({}, "/tmp/idiomsearch-"),
        ({"SLURM_TMPDIR": "/local"}, "/local/idiomsearch-"),
        ({"IDIOMSEARCH_CACHE": "/mine"}, "/mine"),
    ],
)
def test_on_slurm_the_cache_is_on_each_nodes_own_disk(variables, folder):
    [line] = re.findall(r"^export IDIOMSEARCH_CACHE=.*", (CLUSTER / "slurm.sh").read_text(), re.M)
    script = [shutil.which("bash"), "-c", f"{line}; echo $IDIOMSEARCH_CACHE"]
    assert subprocess.check_output(script, env=variables, text=True).startswith(folder)


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not installed")
def test_the_slurm_script_passes_shellcheck():
    result = subprocess.run(["shellcheck", CLUSTER / "slurm.sh"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
