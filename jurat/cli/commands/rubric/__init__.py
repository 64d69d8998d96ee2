"""jurat rubric list|history|export|show|diff|propose|test|shadow|approve|reject|rollback"""

from jurat.cli.commands.rubric.deciding import approve, reject, rollback
from jurat.cli.commands.rubric.measuring import measure, shadow
from jurat.cli.commands.rubric.proposing import propose
from jurat.cli.commands.rubric.reading import diff, export, history, list_versions, show
from jurat.cli.options import command

app = command("rubric")
for action in (history, export, show, diff, propose, shadow, approve, reject, rollback):
    app.command(action)
app.command(list_versions, "list")
app.command(measure, "test")
