from pathlib import Path


def content(folder="."):
    """Every file that a user sees there, by its name."""
    files = {str(f.relative_to(folder)): f for f in Path(folder).rglob("*") if f.is_file()}
    return {name: f.read_bytes() for name, f in files.items() if "/." not in f"/{name}"}
