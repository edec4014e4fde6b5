"""The R package, in real R sessions."""

import runpy
import shutil
import sys
from zipfile import ZipFile

import pytest

from mirkinstat.r import package_path
from tests.r.sessions import run_command

PACKAGE = package_path()


def test_generated_files_are_current():
    generator = runpy.run_path(str(PACKAGE / "tools" / "generate.py"))
    expected = generator["generate_files"]()
    candidates = [*PACKAGE.glob("R/*"), *PACKAGE.glob("man/*")]
    texts = {path: path.read_text("utf-8") for path in candidates}
    actual = {path: text for path, text in texts.items() if generator["BANNER"] in text}
    assert actual == expected, "Run python r_bridge/tools/generate.py"


@pytest.mark.needs("Rscript", "pandoc")
def test_r_cmd_check_as_cran_passes_with_testthat_and_vignette(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "source")
    run_command(["R", "CMD", "build", "source"], tmp_path)
    (archive,) = tmp_path.glob("*.tar.gz")
    # With no repository configured, the check does not contact CRAN.
    (profile := tmp_path / "offline.R").write_text("options(repos = character())\n")
    # The build has run the vignette, and the next test runs the examples.
    options = ["--as-cran", "--no-manual", "--no-vignettes", "--no-examples"]
    log = run_command(
        ["R", "CMD", "check", *options, archive],
        tmp_path,
        R_PROFILE_USER=str(profile),
        _R_CHECK_CRAN_INCOMING_="false",  # it needs the network
        _R_CHECK_FUTURE_FILE_TIMESTAMPS_="false",  # likewise
        _R_CHECK_SYSTEM_CLOCK_="false",
    )
    assert "Status: OK" in log, log
    tests = (tmp_path / "mirkinstat.Rcheck" / "tests" / "testthat.Rout").read_text("utf-8")
    assert "FAIL 0 | WARN 0 | SKIP 0" in tests, tests


def test_every_example_runs_and_stops_the_worker(system_r, tmp_path):
    """`itex_stop` is replaced by a counter, so that all examples share one worker."""
    code = f"""
    stop_count <- 0
    itex_stop <- function() stop_count <<- stop_count + 1
    pdf(NULL)
    for (page in tools::Rd_db(dir = {str(PACKAGE)!r})) {{
      tools::Rd2ex(page, path <- tempfile())
      if (file.exists(path)) capture.output(source(path, local = new.env()))
    }}
    cat(stop_count)
    """
    page_count = sum(r"\examples{" in page.read_text("utf-8") for page in PACKAGE.glob("man/*"))
    assert system_r.run_script(code, tmp_path) == str(page_count)


def test_installation_from_source_has_the_current_vignette(system_r, tmp_path):
    source = (PACKAGE / "vignettes" / "mirkinstat.Rmd").read_bytes()
    shipped = (PACKAGE / "inst" / "doc" / "mirkinstat.Rmd").read_bytes()
    assert shipped == source, "Run Rscript r_bridge/tools/build_vignette.R"
    code = 'with(vignette("mirkinstat"), cat(readLines(file.path(Dir, "doc", PDF))))'
    assert "data:image/png" in system_r.run_script(code, tmp_path)


def test_v_tests_match_catdes(system_r, tmp_path):
    code = """
    data <- transform(iris, wide = factor(Sepal.Width > 3))
    actual <- subset(tidy(itex_explain(data, Species), "v_tests"), cluster == "virginica")
    expected <- FactoMineR::catdes(data, 5, proba = 1)
    is_mean <- is.na(actual$level)
    cat(
      identical(actual$feature[is_mean], rownames(expected$quanti$virginica)),
      all.equal(actual$v_test[is_mean], unname(expected$quanti$virginica[, "v.test"])),
      all.equal(actual$v_test[!is_mean], unname(expected$category$virginica[, "v.test"]))
    )
    """
    assert system_r.run_script(code, tmp_path) == "TRUE TRUE TRUE"


def test_testthat_suite_passes_on_conda_r(conda_r, tmp_path):
    shutil.copytree(PACKAGE / "tests" / "testthat", tmp_path / "testthat")
    output = conda_r.run_script('testthat::test_check("mirkinstat")', tmp_path)
    assert "FAIL 0 | WARN 0 | SKIP 0" in output, output


def test_lintr_reports_no_lints(system_r, tmp_path):
    code = f"lints <- lintr::lint_package({str(PACKAGE)!r}); if (length(lints)) lints"
    assert system_r.run_script(code, tmp_path) == ""


DOCUMENT = r"""---
title: Test
---
```{r, echo = FALSE}
fit <- readRDS("fit.rds")
summary(fit)
itex_table(fit, "associations")
fit$rules
```
"""
SPECIAL_CHARACTERS = r"a|b 50%_&#$x$ <i> \input{x} [1] (2)"


@pytest.mark.needs("Rscript", "pandoc", "pdflatex", "pdftotext")
@pytest.mark.parametrize("python", [sys.executable, ""], ids=["with Python", "without Python"])
def test_restored_result_prints_tidies_and_knits(system_r, tmp_path, python):
    system_r.run_script(
        f"""
        names(iris)[3] <- {SPECIAL_CHARACTERS!r}
        saveRDS(itex_kmeans(iris, 3, supplementary = "Species"), "fit.rds")
        """,
        tmp_path,
    )
    (tmp_path / "page.Rmd").write_text(DOCUMENT)
    output = system_r.run_script(
        f"""
        names(iris)[3] <- {SPECIAL_CHARACTERS!r}
        fit <- readRDS("fit.rds")
        print(fit)
        cat(sum(tidy(fit)$size), nrow(augment(fit, iris)), length(mirkinstat:::workers))
        rmarkdown::render("page.Rmd", rmarkdown::html_fragment(mathjax = FALSE), quiet = TRUE)
        rmarkdown::render("page.Rmd", "pdf_document", quiet = TRUE)
        rmarkdown::render("page.Rmd", "word_document", quiet = TRUE)
        """,
        tmp_path,
        MIRKINSTAT_PYTHON=python,
    )
    assert "3 clusters" in output
    assert "150 150 0" in output
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.count("<thead>") == 3
    assert "50%_&amp;#$x$ &lt;i&gt;" in " ".join(page.split())
    with ZipFile(tmp_path / "page.docx") as archive:
        body = archive.read("word/document.xml").decode()
    assert body.count("<w:tbl>") == 3
    assert r"50%_&amp;#$x$ &lt;i&gt; \input{x} [1] (2)" in body
    assert "<m:oMath" not in body
    text = run_command(["pdftotext", "-layout", "page.pdf", "-"], tmp_path)
    assert "Species" in text
    assert r"\input{x}" in text
