from idiomsearch.cli.options import TableFlags as TableFlags
