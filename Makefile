PYTHON ?= python3
BIN := .venv/bin
RUNS ?= runs/shipped

.PHONY: demo test lint encoder encoder-finder encoder-describer shipped

demo: .venv/.core
	$(BIN)/gap-env demo

test: .venv/.everything
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/.everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The runs record this path and RUNS as they are given, so keep both relative.
LOGO_TABLES ?=
CONTINUE = --start shipped --rate 0.0015
ENVIRONMENTS = \
	"GAP-SVRT-v0 --task all --steps 9000 --reuse 4 --val-size 20 $(CONTINUE)" \
	"GAP-SVRT-OOD-v0 --steps 1800 --val-size 100 $(CONTINUE)" \
	"GAP-ART-v0 --task all --steps 800 --val-size 25 $(CONTINUE)" \
	"GAP-CLEVR-ART-v0 --task all --steps 600 --val-size 50 $(CONTINUE)" \
	"GAP-RAVEN-v0 --task all --steps 5600 --reuse 8 --val-size 50 $(CONTINUE)" \
	"GAP-CVR-v0 --task all --steps 3000 --reuse 5 --val-size 15 $(CONTINUE)" \
	"GAP-BongardLOGO-v0 --task all --data $(LOGO_TABLES) --steps 1950 --reuse 6 --val-size 80 $(CONTINUE)" \
	"GAP-VQA-v0 --steps 2800 --reuse 5 --val-size 300 $(CONTINUE)" \
	"GAP-CoPhy-v0 --task all --steps 1900 --reuse 5 --train-size 3600 --val-size 24 $(CONTINUE)"
PRETRAIN = OMP_NUM_THREADS=1 $(BIN)/gap-env pretrain --resume
POLICY = OMP_NUM_THREADS=1 $(BIN)/gap-env train-agent GAP-SVRT-v0 --task all \
	--also $(patsubst %,GAP-%-v0,SVRT-OOD ART CLEVR-ART RAVEN CVR BongardLOGO VQA CoPhy)

# The object encoder's two parts, side by side and from scratch. About two hours of two cores.
encoder: .venv/.everything
	$(MAKE) -j 2 encoder-finder encoder-describer
	cp $(addprefix $(RUNS)/encoder/finder/,*.json *.safetensors) reasoners/gap_reasoners/shipped/encoder/finder/
	cp $(addprefix $(RUNS)/encoder/describer/,*.json *.safetensors) reasoners/gap_reasoners/shipped/encoder/describer/

encoder-finder:
	$(PRETRAIN) --part finder --steps 33000 --out $(RUNS)/encoder

encoder-describer:
	$(PRETRAIN) --part describer --steps 16000 --out $(RUNS)/encoder-basic
	$(PRETRAIN) --part describer --start $(RUNS)/encoder-basic --detailed --steps 26000 --rate 0.002 --seed 1 --out $(RUNS)/encoder

# The policy first, by imitation. Then a reasoner that continues from the shipped one, on episodes that include that
# policy's. About 100 minutes of one core without bfloat16.
shipped: .venv/.everything
	$(if $(LOGO_TABLES),,$(error Set LOGO_TABLES to the folder of Bongard-LOGO's two shape tables))
	$(POLICY) --imitate coverage --imitation-steps 10000 --steps 0 --val-size 4 --out $(RUNS)/policy --resume
	cp $(RUNS)/policy/*.json $(RUNS)/policy/*.safetensors agents/gap_agents/shipped/
	OMP_NUM_THREADS=1 $(BIN)/gap-env train-joint $(ENVIRONMENTS) --out $(RUNS)/reasoner --resume
	cp $(RUNS)/reasoner/*.json $(RUNS)/reasoner/*.safetensors reasoners/gap_reasoners/shipped/

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

.venv/.everything: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e ".[clevr,pretrained,lab,peers,dev]"
	touch $@
