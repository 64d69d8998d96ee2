"""The layout of --help: plain text in two columns."""

import textwrap
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cyclopts.help import HelpPanel
    from rich.console import Console, ConsoleOptions

_NAMES_WIDTH = 34


class TwoColumns:
    """A help formatter for Cyclopts, whose own plain one does not align or indent."""

    def render_usage(self, console: "Console", options: "ConsoleOptions", usage: object) -> None:
        console.out(f"Usage: {usage}", highlight=False)

    def __call__(self, console: "Console", options: "ConsoleOptions", panel: "HelpPanel") -> None:
        """One list of commands, arguments or options."""
        if not panel.entries:
            return
        names = [f"  {', '.join(entry.display_labels_with_metavar)}  " for entry in panel.entries]
        indent = min(max(map(len, names)), _NAMES_WIDTH)
        lines = [f"{panel.title}:"]
        for name, entry in zip(names, panel.entries, strict=True):
            words = [
                "".join(
                    part.text for part in console.render(entry.description or "", options.update_width(1000))
                ).strip(),
                f"[{'|'.join(entry.choices)}]" if entry.choices else "",
                f"(default: {entry.default})" if entry.default else "",
                "(required)" if entry.required else "",
            ]
            wrapped = textwrap.wrap(" ".join(filter(None, words)), max(console.width - indent, 20))
            lines.append(name.ljust(indent) + f"\n{'':{indent}}".join(wrapped))
        console.out(*lines, "", sep="\n", highlight=False)
