"""`clickvar segment`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from clickvar.cli.options import ONE_MODEL, takes

app = typer.Typer()


@app.command()
@takes(*ONE_MODEL, "channel")
def segment(
    image: Annotated[Path, typer.Argument(help="The scan.")],
    points: Annotated[Path, typer.Argument(help="Prompt JSON, or Slicer markups.")],
    out: Annotated[Path, typer.Argument(help="The mask to write.")],
    model: Annotated[str, typer.Option(help="As for `run`.")] = "promise-compact",
    **given: Any,
) -> None:
    """Segment one scan from a prompt, and write the mask on the scan's grid.

    Channels in files of their own are given as --channel CT=ct.nii.gz --channel PET=pet.nii.gz.
    """
    from concurrent.futures import ThreadPoolExecutor

    from clickvar.config.loading import config_of_model
    from clickvar.data.lone_files import LoneScan
    from clickvar_contract import ClickvarError
    from clickvar_contract.images import check_writable, write_image

    config = config_of_model(model, **given)
    check_writable(out)
    with ThreadPoolExecutor(1) as reader:  # the rest is slow to import
        reading = reader.submit(LoneScan, image, config.protocol.channel)
        from clickvar.models.resolve import resolve_alone
        from clickvar.prompts.recordings import read_prompt_on
        from clickvar.workers.lone import lone_model
    files = reading.result()
    for path in files.paths:
        if out.exists() and out.samefile(path):
            raise ClickvarError(f"writing {out} would replace the scan")
    prompt = read_prompt_on(points, files.grid, image)
    resolved = resolve_alone(config.lineup, config.resources)
    with (
        ThreadPoolExecutor(1) as writer,  # while the container is removed
        lone_model(resolved, config.limits, config.resources.device) as lone,
    ):
        writing = writer.submit(write_image, out, lone.segment(files, prompt))
    writing.result()
