PYTHON ?= python3
CORPUS ?= $(WHALE_STREAM_CORPUS)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# The shipped model's recipe. Fin and blue whales call below the main band, sperm whales
# click, and southern right whales sound too like the northern to be taught as another whale.
RECIPE := --classes bowhead,killer_whale,pilot_whale,humpback,right_whale,beluga,bearded_seal \
	--ignore fin_whale,sperm_whale,blue_whale,southern_right_whale --rounds 192 --seed 1

# The low band's. Other whales whose calls reach down into it are the main band's to find, so it
# learns to pass over them. The rest of the corpus is too short, or too high, to teach it anything.
comma := ,
LOW_OTHERS := humpback,right_whale,bowhead,minke_whale,killer_whale
LOW_USED := background fin_whale blue_whale $(subst $(comma), ,$(LOW_OTHERS))
LOW_UNUSED = $(filter-out $(LOW_USED),$(notdir $(wildcard $(CORPUS)/clips/*)))
LOW_RECIPE = --band low --classes fin_whale,blue_whale --not-whales $(LOW_OTHERS) \
	--ignore $(subst $() ,$(comma),no_upcall $(LOW_UNUSED)) --rounds 22 --seed 1

.PHONY: run quick test lint model accuracy low-model low-accuracy

# The console prints its address. Ctrl-C, or the end of the demo, stops both and deletes its record.
run: .venv/installed
	@record=$$(mktemp -d) || exit; \
	$(BIN)/whale-stream console --data-dir "$$record" $(CONSOLE_ARGS) & console=$$!; \
	$(BIN)/whale-stream --demo --keep-demo "$$record" $(ARGS) & demo=$$!; \
	trap 'kill $$console $$demo 2>/dev/null; wait; rm -r "$$record"' EXIT; \
	trap 'exit 0' INT TERM; \
	wait $$demo

# The tests that take under a minute together.
quick: .venv/installed-dev
	$(BIN)/python -m pytest -q -x -m "not slow" tests/dsp tests/nets/inference tests/nets/model \
		tests/streamer --ignore tests/streamer/console \
		--ignore tests/dsp/backends --ignore tests/dsp/test_oracle.py \
		--ignore tests/dsp/test_swt.py $(ARGS)

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses 3 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

model: .venv/installed
	$(BIN)/whale-stream train "$(CORPUS)" $(RECIPE) --out nets/whales.pt $(ARGS)

accuracy: .venv/installed-dev
	$(BIN)/whale-stream evaluate "$(CORPUS)" --train $(RECIPE) $(ARGS)
	$(BIN)/python -m bench.accuracy

low-model: .venv/installed
	$(BIN)/whale-stream train "$(CORPUS)" $(LOW_RECIPE) --out nets/low_whales.pt $(ARGS)

low-accuracy: .venv/installed-dev
	$(BIN)/whale-stream evaluate "$(CORPUS)" --train $(LOW_RECIPE) --out evaluation/low $(ARGS)
	$(BIN)/python -m bench.low_band evaluation/low

# Ends by compiling the Numba kernels, so that the first run starts as fast as later ones.
.venv/installed: pyproject.toml constraints.txt
	@echo "Setting up .venv. The first time takes a few minutes."
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	$(BIN)/python -c "from nets.inference.loading import load_scorer; load_scorer(backend='cpu').warm_up()"
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable ".[dev]"
	touch $@
