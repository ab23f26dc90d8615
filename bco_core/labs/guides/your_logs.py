"""The log page: label two uploaded logs or a sample, and offer the results as downloads."""

import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal, NamedTuple, cast

from bco_core.episodes import MAX_DELAY
from bco_core.io.file_tree import MEDIA_SUFFIXES
from bco_core.io.log_writer import ZIP_SUFFIX, encode_labelled_log
from bco_core.io.sources import LogSource
from bco_core.labkit import Download, Finding, Upload, View, choice, toggle, upload
from bco_core.labkit.menus import UPLOADS, Preview, column_menus, sample_menu, view_menu
from bco_core.labs.guides._log_columns import preview_logs
from bco_core.logs import Labelling, Limits, LogError, Options, iter_label_logs
from bco_core.logs.samples import SAMPLES, sample_logs
from bco_core.progress import Progress, ProgressGenerator, map_progress
from bco_core.reporting.episode_figures import plot_episode
from bco_core.reporting.option_names import OptionTranslator
from bco_core.reporting.views import build_report_view, build_summary_view

TITLE = "Label your logs"
BUTTON = "Check and label"
LIMITS = Limits(bytes=150_000_000, rows=500_000, cells=10_000_000)
# A progress View carries both previews, so it costs more than a step of the fit.
MIN_VIEW_INTERVAL_SECONDS = 0.1
MAX_UNFINISHED_PROGRESS = 0.99  # A View with progress 1 is the final one.

COLUMN_KEYWORDS = "actions", "states", "episode", "time", "pairs", "learner_roles", "expert_roles"
CONTROL_TRANSLATOR = OptionTranslator(
    dict.fromkeys(COLUMN_KEYWORDS, "the columns' menus")
    | {
        "ignore": "the “Not used” role",
        "action_kind": "“Action kind”",
        "delay": "“Delay in steps”",
        "encoding": "“Text encoding”",
        "force": "“Force withheld labels”",
    },
    enable_verb="tick",
    phrases={
        "list the state with `states`, which also names an .npz file's columns in order": (
            "say which column it is"
        ),
        " (`pairs`)": "",
        " (`states`).": ".",
        " (`actions`).": ".",
        "Name one or more with `states`": "Choose one or more in the topics' menus",
        "Name one or more with `actions`": "Choose one or more in the topics' menus",
        "Name one with `actions`": "Choose one in the topics' menus",
        "other topics with `states` and `actions`": "other topics in the topics' menus",
    },
)

_declare_log_upload = partial(
    upload, max_bytes=LIMITS.bytes, folders=True, dispensable=MEDIA_SUFFIXES
)
_load_sample_logs = cache(sample_logs)


@dataclass(frozen=True)
class Settings:
    """The controls. `joint`, `episode` and `state` only select what is plotted."""

    learner: Upload | list[Upload] | None = _declare_log_upload("Learner's log, with actions")
    expert: Upload | list[Upload] | None = _declare_log_upload("Expert's log")
    sample: str = sample_menu(
        "Or a sample", {name: sample.title for name, sample in SAMPLES.items()}
    )
    action_kind: str = choice(
        "Action kind", {"auto": "Detect", "discrete": "Discrete", "continuous": "Continuous"}
    )
    delay: str = choice(
        "Delay in steps",
        {"auto": "Detect", "-1": "−1: written a row late"}
        | {str(steps): str(steps) for steps in range(MAX_DELAY + 1)},
    )
    encoding: str = choice(
        "Text encoding",
        {"auto": "Detect", "utf-8-sig": "UTF-8", "utf-16": "UTF-16", "cp1252": "Windows-1252"},
    )
    force: bool = toggle("Force withheld labels")
    topics: str = column_menus("The recording's topics")
    learner_roles: str = column_menus("The learner's columns")
    expert_roles: str = column_menus("The expert's columns")
    joint: str = view_menu("Joint")
    episode: str = view_menu("Episode")
    state: str = view_menu("State")


class _CompletedRun(NamedTuple):
    """A finished labelling. Its model depends only on `fit_key`, and the rest on `settings`."""

    settings: Settings
    fit_key: tuple[LogSource, Options]
    labelling: Labelling
    view: View


@dataclass
class _Cache:
    """State between calls of `run`, so that a plot menu or a download repeats no fit."""

    last_run: _CompletedRun | None = None
    previewed_inputs: object = None


_cache = _Cache()


def run(settings: Settings) -> Iterator[View]:
    """Yield progress Views, and then the result or the reason why there is none."""
    labelling_settings = replace(settings, joint="", episode="", state="")
    completed = _cache.last_run
    if not completed or completed.settings != labelling_settings:
        completed = yield from _iter_label_inputs(labelling_settings)
        if not completed:
            return
        _cache.last_run = completed
    menus, figures = plot_episode(
        completed.labelling, settings.joint, settings.episode, settings.state
    )
    yield completed.view._replace(menus=menus, figures=[*figures, *completed.view.figures])


def _iter_label_inputs(settings: Settings) -> Generator[View, None, _CompletedRun | None]:
    """Yield progress and return the run. For missing or bad input, yield why and return None."""
    inputs = settings.learner, settings.expert, settings.sample
    if inputs != _cache.previewed_inputs:  # If only a menu changed, the previews stay visible.
        yield View("Reading the logs…", progress=0)
        _cache.previewed_inputs = inputs
    learner: LogSource | None = settings.learner
    expert: LogSource | None = settings.expert
    if sample_name := _get_sample_name(settings):
        learner, expert = _load_sample_logs(sample_name)
    if not learner:
        yield View("Choose the learner's log too, or a sample.")
        return None

    previews, options, preview_error = preview_logs(
        learner,
        expert,
        _build_options(settings),
        learner_menu_json=settings.learner_roles,
        expert_menu_json=settings.expert_roles,
        topic_menu_json=settings.topics,
    )
    if preview_error:
        yield _build_error_view(preview_error, previews)
        return None
    if not expert:
        yield View("Choose the expert's log too, or a sample.", previews=previews)
        return None

    fit_key = learner, replace(options, expert_roles={}, pairs={})
    last_run = _cache.last_run
    inverse = last_run.labelling.inverse if last_run and last_run.fit_key == fit_key else None
    work = iter_label_logs(learner, expert, options, force=settings.force, fitted_inverse=inverse)
    try:
        labelling = yield from map_progress(
            _throttle_progress(work), partial(_build_progress_view, previews)
        )
    except LogError as error:
        yield _build_error_view(error, previews)
        return None
    labelling.report = CONTROL_TRANSLATOR.translate_report(labelling.report)
    view = _build_result_view(labelling, previews, sample_name)
    return _CompletedRun(settings, fit_key, labelling, view)


def _get_sample_name(settings: Settings) -> str | None:
    """Return the key in `SAMPLES` to label, or None to label the uploads."""
    if settings.sample != UPLOADS:
        return settings.sample
    return None if settings.learner or settings.expert else next(iter(SAMPLES))


def _build_options(settings: Settings) -> Options:
    return Options(
        action_kind=cast(Literal["auto", "discrete", "continuous"], settings.action_kind),
        delay=None if settings.delay == "auto" else int(settings.delay),
        encoding=settings.encoding,
        limits=LIMITS,
    )


def _throttle_progress(work: ProgressGenerator[Labelling]) -> ProgressGenerator[Labelling]:
    """Run `work`, and yield its progress at most once in `MIN_VIEW_INTERVAL_SECONDS`."""
    next_yield_time = 0.0
    while True:
        try:
            progress = next(work)
        except StopIteration as stop:
            result: Labelling = stop.value
            return result
        if time.monotonic() >= next_yield_time:
            yield progress
            next_yield_time = time.monotonic() + MIN_VIEW_INTERVAL_SECONDS


def _build_progress_view(previews: Sequence[Preview], progress: Progress) -> View:
    fraction = MAX_UNFINISHED_PROGRESS * progress.fraction
    return View(f"{progress.stage}…", progress=fraction, previews=previews)


def _build_error_view(error: LogError, previews: Sequence[Preview]) -> View:
    column_names = [menu.label for preview in previews for menu in preview.menus]
    message = CONTROL_TRANSLATOR.translate_message(str(error), column_names)
    finding = Finding("Input.", message, "problem")
    return View("The logs could not be read.", findings=[finding], previews=previews)


def _build_result_view(
    labelling: Labelling, previews: Sequence[Preview], sample_name: str | None
) -> View:
    view = build_summary_view(labelling)
    downloads = _list_downloads(labelling)
    if sample_name:
        view = view._replace(reading=f"{SAMPLES[sample_name].title} (sample). {view.reading}")
        sample_files = _load_sample_logs(sample_name)
        downloads += [Download(name, content.decode()) for name, content in sample_files]
    return view._replace(previews=previews, downloads=downloads)


def _list_downloads(labelling: Labelling) -> list[Download]:
    def encode_labels(suffix: str | None) -> bytes:
        assert labelling.rows
        _, content = encode_labelled_log(labelling.logs, labelling.rows, suffix)
        return content

    downloads = []
    if labelling.rows and labelling.inverse:
        table = labelling.logs.expert_table
        # The browser cannot write HDF5. A directory has no suffix, and is downloaded as a zip.
        native_suffix = ".parquet" if table.is_hdf5 else table.suffix
        for suffix in dict.fromkeys([native_suffix, ".csv"]):
            file_name = f"labels{suffix or ZIP_SUFFIX}"
            downloads.append(Download(file_name, partial(encode_labels, suffix or None)))
        downloads.append(Download("robot.bco", labelling.inverse.to_bytes))
    return [
        *downloads,
        Download("report.html", partial(build_report_view, labelling)),
        Download("report.json", labelling.report.json()),
    ]
