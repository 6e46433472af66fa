"""Results as tables, figures and a web page. `writer.write_report` writes them all."""
