# The R side of the bridge. Its value is the list of functions that Python calls.

# Names travel as one string, since the bridge's cost is per element.
split_names <- function(joined) strsplit(paste0(joined, "\x1f"), "\x1f", fixed = TRUE)[[1]]

# Returns list(value, error, warnings), so that no R condition crosses into Python.
attempt <- function(action, ...) {
  warned <- character()
  keep <- function(condition) {
    warned <<- c(warned, conditionMessage(condition))
    invokeRestart("muffleWarning")
  }
  tryCatch(
    {
      value <- withCallingHandlers(suppressPackageStartupMessages(action(...)), warning = keep)
      list(value, character(), warned)
    },
    error = function(condition) list(NULL, conditionMessage(condition), warned)
  )
}

load_script <- function(text, folder) {
  if (dir.exists(folder)) {
    before <- setwd(folder)
    on.exit(setwd(before))
  }
  scope <- new.env(parent = globalenv())
  scope$source <- function(file, ...) base::source(file, local = scope, ...)
  eval(parse(text = text, keep.source = FALSE), scope)
  defined <- as.list(scope)
  # So that the script's own `predict` can call R's.
  rm(list = intersect(c("predict", "transform"), ls(scope)), envir = scope)
  defined
}

# The arguments of `fit` that have a number, a string or a logical as their default.
settings_of <- function(script) {
  defaults <- formals(script$fit)[-(1:2)]
  values <- lapply(defaults, function(d) tryCatch(eval(d, baseenv()), error = function(e) NULL))
  Filter(function(value) is.atomic(value) && length(value) == 1 && !is.na(value), values)
}

as_matrix <- function(values, rows, features) {
  matrix(values, rows, dimnames = list(NULL, split_names(features)))
}

as_outcome <- function(kind, value, status) {
  switch(kind,
    continuous = value,
    binary = factor(status, 0:1),
    survival = survival::Surv(value, status),
    competing = cbind(time = value, status = status)
  )
}

as_samples <- function(columns) {
  as_column <- function(values) {
    if (is.character(values)) factor(split_names(values), exclude = "") else values
  }
  data.frame(lapply(columns, as_column), check.names = FALSE)
}

call_function <- function(script, name, seed, arguments) {
  set.seed(seed, "Mersenne-Twister", "Inversion", "Rejection")
  do.call(script[[name]], arguments, quote = TRUE)
}

# Any vector, matrix or data frame, as list(numbers, names of its elements or columns).
as_numbers <- function(value) {
  names <- if (is.null(dim(value))) names(value) else colnames(value)
  list(as.double(as.matrix(value)), paste(names, collapse = "\x1f"))
}

# The files that hold the versions of R and of these packages.
version_files <- function(packages) {
  files <- vapply(c("base", packages), function(p) system.file("DESCRIPTION", package = p), "")
  if (!all(nzchar(files))) stop("there is no package called ", names(files)[!nzchar(files)][1])
  files
}

c(mget(ls()), list(list = list, serialize = function(x) serialize(x, NULL), unserialize = unserialize,
  arguments_of = function(script, name) as.character(names(formals(script[[name]])))))
