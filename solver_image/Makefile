# `make` builds build/deposition for this machine. `make checked` builds it with run-time checks.
FC := gfortran
OUT ?= build
ARCH ?= -march=native
LIBS ?= -lopenblas
SOURCES := $(addprefix src/,$(shell cat sources.txt))
# With -fstack-arrays, no temporary may be as large as a field: a large mesh's would overflow the stack.
STANDARD := -std=f2018 -fimplicit-none
FAST := -O3 $(ARCH) -flto -fno-trapping-math -fno-math-errno -fstack-arrays -finline-limit=600
CHECKED := -O1 -g -fstack-arrays -fcheck=all,no-array-temps -finit-real=snan -ffpe-trap=zero -Wall -Wextra -Wno-uninitialized -Wno-maybe-uninitialized -Werror

$(OUT)/deposition: FLAGS := $(FAST)
$(OUT)/deposition-checked: FLAGS := $(CHECKED)

$(OUT)/deposition $(OUT)/deposition-checked: $(SOURCES) Makefile
	mkdir -p $@.modules
	$(FC) $(STANDARD) $(FLAGS) -J $@.modules $(SOURCES) -o $@ $(LIBS)

.PHONY: checked
checked: $(OUT)/deposition-checked
