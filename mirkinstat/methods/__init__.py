"""The table of public methods, and the decorator that validates their options."""

import functools
import inspect
import numbers
import pkgutil
import types
from collections.abc import Callable
from typing import Any, Literal, cast, get_args, get_origin

import numpy as np

from mirkinstat.data.features.options import TABLE_DEFAULTS, TABLE_DOC, TableOptions
from mirkinstat.errors import DataError, make_unknown_name_error

# The family of each method. Method NAME is in the module FAMILY/NAME.py.
METHODS = frozendict(
    additive_clusters="similarity",
    aggregate="contingency",
    anomalous_clusters="partition",
    box_clusters="boxes",
    choose_k="partition",
    cluster="partition",
    contingency_boxes="boxes",
    correspondence="contingency",
    divisive="divisive",
    explain="partition",
    explore_clusters="partition",
    extract="extract",
    fit_mixture="partition",
    ikmeans="partition",
    kmeans="partition",
    pca="pca",
    plaid="boxes",
    similarity_hierarchy="similarity",
    spatial_hierarchy="spatial",
    spectral_clusters="similarity",
)


def list_method_names() -> list[str]:
    """Return the public method names, for the command line, R and the contract test."""
    return list(METHODS)


def find_method(name: str) -> Callable[..., Any]:
    """Import and return the public method `name`."""
    if name not in list_method_names():
        raise make_unknown_name_error("method", name, list_method_names())
    function: Callable[..., Any] = pkgutil.resolve_name(f"{__name__}.{METHODS[name]}.{name}:{name}")
    return function


def get_union_members(annotation: Any) -> tuple[Any, ...]:
    """Return the members of a union annotation, or a 1-tuple of any other annotation."""
    return get_args(annotation) if isinstance(annotation, types.UnionType) else (annotation,)


def public_method[Method: Callable[..., Any]](function: Method) -> Method:
    """Check a method's options against its annotations, and expand ``**options``.

    A method on a feature table ends in ``**options: Unpack[TableOptions]``, and its docstring
    has ``{table options}`` among the parameters. Both are replaced by the shared keywords.
    Quote the return annotation, or the command line's help would import the result class.
    """
    declared = inspect.signature(function)
    parameters = [p for p in declared.parameters.values() if p.kind is not p.VAR_KEYWORD]
    if len(parameters) < len(declared.parameters):
        parameters += [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=TABLE_DEFAULTS[name],
                annotation=annotation,
            )
            for name, annotation in TableOptions.__annotations__.items()
        ]
        function.__doc__ = (inspect.getdoc(function) or "").replace("{table options}", TABLE_DOC)
    signature = declared.replace(parameters=parameters)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        for name in kwargs.keys() - signature.parameters.keys():
            raise make_unknown_name_error("option", name, list(signature.parameters)[1:])
        bound_arguments = signature.bind(*args, **kwargs).arguments
        arguments = {
            n: _validate_argument(signature.parameters[n], v) for n, v in bound_arguments.items()
        }
        if arguments.get("k") == 0:
            raise DataError("k must be at least 1; got 0.")
        return function(**arguments)

    vars(wrapper)["__signature__"] = signature
    return cast(Method, wrapper)


def keep_variable_labels[Method: Callable[..., Any]](function: Method) -> Method:
    """Give a `MatrixResult` the first argument's variable labels. Use below `public_method`."""
    data_parameter = next(iter(inspect.signature(function).parameters))

    @functools.wraps(function)
    def wrapper(**arguments: Any) -> Any:
        return function(**arguments)._attach_variable_labels(arguments[data_parameter])

    return cast(Method, wrapper)


def document_defaults[Method: Callable[..., Any]](**defaults: Any) -> Callable[[Method], Method]:
    """Return a decorator, for use above `public_method`, that puts `defaults` in the signature.

    A method receives only the table options that the caller gave, so it applies these itself.
    """

    def decorate(method: Method) -> Method:
        signature = inspect.signature(method)
        vars(method)["__signature__"] = signature.replace(
            parameters=[
                parameter.replace(default=defaults.get(name, parameter.default))
                for name, parameter in signature.parameters.items()
            ]
        )
        return method

    return decorate


def _validate_argument(parameter: inspect.Parameter, value: Any) -> Any:
    """Return `value` converted to the annotated `Literal`, bool, int or float type.

    Raises `DataError` if it does not match. Values of other annotations are returned unchanged.
    """
    members = get_union_members(parameter.annotation)
    choices = [
        choice for member in members if get_origin(member) is Literal for choice in get_args(member)
    ]
    plain_types = [member for member in members if get_origin(member) is not Literal]
    if isinstance(value, str) and choices:
        if value in choices:
            return value
        raise make_unknown_name_error(parameter.name, value, choices)
    if not set(plain_types) <= {bool, int, float, types.NoneType}:
        return value
    if value is None and types.NoneType in plain_types:
        return None
    if isinstance(value, bool | np.bool_):
        if bool in plain_types:
            return bool(value)
    elif isinstance(value, numbers.Real) and np.isfinite(float(value)):
        if float in plain_types:
            return float(value)
        if int in plain_types and float(value).is_integer() and float(value) >= 0:
            return int(cast(int, value))
    type_descriptions = {
        bool: "True or False",
        int: "a whole number, not negative",
        float: "a finite number",
    }
    expected = [
        type_descriptions[member] for member in plain_types if member in type_descriptions
    ] + [repr(c) for c in choices]
    raise DataError(f"{parameter.name} must be {' or '.join(expected)}; got {value!r}.")
