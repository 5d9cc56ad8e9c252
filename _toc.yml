format: jb-book
root: book/index
parts:
  - caption: User guide
    chapters:
      - file: book/your_data
      - file: book/using_a_fit
      - file: book/defaults
  - caption: Least squares on a basis
    numbered: 1
    chapters:
      - file: book/01_paths
      - file: book/02_bases
      - file: book/03_least_squares
      - file: book/04_stability
      - file: book/05_unequal_noise
  - caption: Drift and volatility
    numbered: 1
    chapters:
      - file: book/06_drift
      - file: book/07_selection
  - caption: The transition density
    numbered: 1
    chapters:
      - file: book/08_transition
      - file: book/09_two_directions
      - file: book/10_equations_and_options
  - caption: Real data
    numbered: 1
    chapters:
      - file: book/11_real_records
      - file: book/12_trust
      - file: book/13_noise_and_jumps
      - file: book/14_landscapes_and_forecasts
  - caption: Beyond the line
    numbered: 1
    chapters:
      - file: book/15_several_coordinates
  - caption: Likelihood, priors and memory
    numbered: 1
    chapters:
      - file: book/16_likelihood
      - file: book/17_priors
      - file: book/18_memory
  - caption: Going further
    chapters:
      - file: book/projects
      - file: book/teaching
  - caption: Appendices
    chapters:
      - file: book/calculus
      - file: book/glossary
      - file: book/notation
      - file: book/sources
      - file: book/api
      - file: book/benchmarks
      - file: benchmarks/results
      - file: book/bibliography
