title: Learning diffusions from data
author: the sdefit contributors
copyright: ""
only_build_toc_files: true
exclude_patterns: [".*", dist, handed-in, lib, my-work, tests, tools]

execute:
  execute_notebooks: "off" # book/_ext/execution.py runs them, several at a time
  stderr_output: error # a warning from a cell stops the build

parse:
  myst_enable_extensions: [dollarmath]

latex:
  use_jupyterbook_latex: false

repository:
  url: "" # book/_ext/publishing.py takes it from the environment

sphinx:
  local_extensions:
    # These put the two folders on the import path.
    cells: book/_ext
    notebooks: tools
  config:
    # In place of Jupyter Book's own list, whose extensions add scripts that the book never uses.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
      - sphinx.ext.autodoc
      - numpydoc
      - execution
      - cells
      - formulas
      - docstrings
      - examples
      - links
      - sections
      - downloads
      - offline
      - publishing
    language: en
    myst_heading_anchors: 4
    myst_dmath_double_inline: true
    html_context: {default_mode: auto}
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files:
      - [sliders.js, {defer: defer}]
      - [reading.js, {defer: defer}]
      - words.js
      - [folds.js, {defer: defer}]
      - [formulas.js, {defer: defer, priority: 400}]
    templates_path: [book/_templates]
    html_use_index: false
    html_domain_indices: false
    html_show_copyright: false
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: []
      search_bar_text: Search this book
      use_fullscreen_button: false
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    default_role: literal
    toc_object_entries_show_parents: hide
    autodoc_member_order: bysource
    autodoc_typehints: none
    numpydoc_show_class_members: false
