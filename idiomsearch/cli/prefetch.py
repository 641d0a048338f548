import json

from idiomsearch.cli.options import JsonOption, SetOption, SpaceArgument


def prefetch(
    space: SpaceArgument, assignments: SetOption = None, as_json: JsonOption = False
) -> None:
    """Download a search space's models, for nodes with no internet.

    A search uses the revisions that are in the cache, so these stay pinned.

    Example: idiomsearch prefetch quick
    """
    from idiomsearch.config.space_file import load_space, parse_overrides
    from idiomsearch.inference.trained_backbone import names_a_trial
    from idiomsearch.search.preflight.backbones import model_names, pin_model

    loaded = load_space(space, parse_overrides(assignments or []))
    names = [name for name in model_names(loaded) if not names_a_trial(name)]  # those are copied
    models = {name: pin_model(name, {}, loaded.resources.trust_remote_code) for name in names}
    found = {n: {"revision": m.revision, "folder": str(m.folder())} for n, m in models.items()}
    lines = [f"{name} at {model['revision']}: {model['folder']}" for name, model in found.items()]
    print(json.dumps(found) if as_json else "\n".join(lines))
