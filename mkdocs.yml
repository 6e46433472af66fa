# `make docs` builds the site from this, with Zensical.
site_name: Proactive Gym
site_dir: build/site
use_directory_urls: false # So that the built pages open without a server.
theme:
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
extra_css: [site.css]
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.escapeall
  - toc: { permalink: true, toc_depth: 3 }
plugins:
  - search:
      separator: '[\s\-,:!=\[\]()"`/]+|\.(?!\d)' # Not "_", so that max_candidates is one word.
  - offline
extra:
  polyfills: [iframe-worker.js] # Ours, so that nothing is fetched.
nav:
  - README.md
  - Getting started:
      - start/install.md
      - start/task.md
      - start/own-policy.md
  - How to:
      - how-to/train.md
      - how-to/libraries.md
      - how-to/language-models.md
      - how-to/sweeps.md
      - how-to/publish.md
      - how-to/own-data.md
      - how-to/users.md
      - how-to/chat.md
      - how-to/studies.md
      - how-to/tiage.md
  - Reference:
      - reference/environment.md
      - reference/observations.md
      - reference/evaluation.md
      - reference/worlds.md
      - reference/agents.md
      - reference/commands.md
      - reference/api.md
      - reference/architecture.md
  - Results:
      - results/leaderboard.md
      - results/persuasion.md
      - results/paper.md
      - results/people.md
      - results/tiage.md
      - speed.md
