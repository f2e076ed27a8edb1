"""Pages, tables and methods, made from saved results.

`record` reads a sample's files into rows and curves that carry their verdicts, and `numbers` writes every number. All
text is first plain Unicode, which `markup` turns into HTML or LaTeX as the files in `templates` are filled.
"""
