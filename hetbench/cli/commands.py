"""The subcommands. To add one, write its module and list it here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    """`function` is imported only when it runs. It is called with the words after the command's
    name and the `Options`, and may return an exit status."""

    function: str
    usage: str
    summary: str
    details: str = ""
    fewest_words: int = 0


COMMANDS = {
    "list": Command(
        "hetbench.cli.catalog:show_list",
        "[KIND]",
        "List the options of every group, or of one.",
        "  hetbench list model\n  hetbench list 'plugins=[my_method.py]'",
    ),
    "describe": Command(
        "hetbench.cli.catalog:show_option",
        "KIND NAME",
        "Show what an option does, with its settings and their defaults.",
        "  hetbench describe model elastic_net",
        fewest_words=1,
    ),
    "example": Command(
        "hetbench.cli.example:example",
        "DIR",
        "Write the bundled breast cancer cohort as files, to try hetbench on.",
        "  hetbench example breast\n  hetbench check data.path=breast/training",
        fewest_words=1,
    ),
    "check": Command(
        "hetbench.cli.check:check",
        "[KEY=VALUE ...]",
        "Show how your files are read, audit them, and check a configuration. Nothing is fitted.",
        "  hetbench check data.path=DIR\n  hetbench check data.path=DIR 'data.ignore=[x]'\n\n"
        "`hetbench describe data files` lists the reader's settings.",
    ),
    "score": Command(
        "hetbench.cli.score:score",
        "MODEL.json data.path=FILE [times=[12,60]] [like=STUDY | new_study=true]",
        "Apply a saved model to new samples, and print their scores as CSV.",
        "  times=[12,60]     also give the risk by these times\n"
        "  like=STUDY        the samples were measured like this training study\n"
        "  new_study=true    standardize the samples as a study of their own\n"
        "  impute=true       fill in missing values\n"
        "  extrapolate=true  score samples that lie far outside the training data",
        fewest_words=2,
    ),
    "validate": Command(
        "hetbench.cli.validate:validate",
        "MODEL.json data.path=DIR [KEY=VALUE ...]",
        "Validate a saved model on new cohorts, with the tables and figures for a paper.",
        "  validation.test=[A,B]  the studies; by default all that it was not trained on\n"
        "  analysis.times=[12,60] the horizons, in the data's unit\n"
        "  like=STUDY             the samples were measured like this training study\n"
        "  extrapolate=true       score samples that lie far outside the training data",
        fewest_words=2,
    ),
    "scorecard": Command(
        "hetbench.cli.scorecard:scorecard",
        "model=NAME | preprocessor=NAME | validation=NAME [KEY=VALUE ...]",
        "Run a method beside each paper's own, and show where it wins, ties and loses.",
        "  'plugins=[mine.py]' the file with the method, in Python or R\n"
        "  model.keep=20       the method's own settings\n"
        "  size=full           top the quick run up to the papers' grids\n"
        "  design=A,B          only these designs; `hetbench list scorecard` shows them",
        fewest_words=1,
    ),
    "reproduce": Command(
        "hetbench.cli.reproduce:reproduce",
        "[size=quick] [paper=A,B | experiment=A,B] [KEY=VALUE ...]",
        "Run the papers' experiments, and set the published figures beside the reproduced ones.",
        "  size=quick                   a few minutes' worth, which the full size tops up\n"
        "  paper=A,B                    only these papers; `hetbench list paper` shows them\n"
        "  experiment=A,B               only these experiments\n"
        "  workers=N output=DIR         as for any sweep\n"
        "  normalization.data.path=DIR  a setting for one experiment; here, its real data\n\n"
        "The same command resumes after an interruption. Nothing is downloaded unless asked for.",
    ),
    "report": Command(
        "hetbench.cli.report:report",
        "DIR [DIR ...]",
        "Rebuild a sweep's report and log it to MLflow, or compare several sweeps.",
        "DIR is a sweep's folder, such as outputs/EXPERIMENT/TIMESTAMP.",
        fewest_words=1,
    ),
    "rerun": Command(
        "hetbench.cli.rerun:rerun",
        "DIR [data.path=WHERE] [output=outputs/reruns] [workers=N]",
        "Repeat a sweep from its folder alone, and say whether the numbers are equal.",
        "It runs the plugins that DIR holds, so use it only on a folder that you trust.\n"
        "data.path says where the data are now, if they have moved.",
        fewest_words=1,
    ),
    "ui": Command(
        "hetbench.cli.ui:ui",
        "[output=DIR] [port=5000]",
        "Browse the runs in MLflow, on this machine only.",
    ),
    "new-plugin": Command(
        "hetbench.cli.new_plugin:new_plugin",
        "NAME [kind=KIND]",
        "Write an installable package with a component, a test and an experiment.",
        "KIND is any kind of component, such as model. The default is preprocessor.",
        fewest_words=1,
    ),
}


def usage_of(name: str) -> str:
    return f"hetbench {name} {COMMANDS[name].usage}"
