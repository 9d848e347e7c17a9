"""A kind of record is declared once. Its list, filters, paging, single read and schema all come from that."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, wraps
from inspect import getmembers
from typing import Any, ClassVar, TypeVar
from urllib.parse import urlencode

from django.db import models
from django.db.models import F, Q, QuerySet
from django.http import Http404
from django.urls import URLPattern, URLResolver
from drf_spectacular.utils import extend_schema_field, extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.utils.field_mapping import ClassLookupDict
from rest_framework.viewsets import ViewSet

from accounts.access import ADMINS, READERS, study_for
from accounts.api import caller
from accounts.api.reading import Fields, id_field, query_of, read_query
from accounts.models import Study

PAGE_SIZE, MAX_PAGE_SIZE = 100, 1000
FIELD_KINDS: Any = ClassLookupDict(serializers.ModelSerializer.serializer_field_mapping)
Method = TypeVar("Method", bound=Callable[..., Any])


def column(method: Method) -> Method:
    """Makes a method of a row into a field, typed by its annotation. It must make no query: see `prepare`."""
    method.in_lists = True  # type: ignore[attr-defined]
    return method


def detail(method: Method) -> Method:
    """A `column` that is large or makes queries, and so is given only when one record is read."""
    method.in_lists = False  # type: ignore[attr-defined]
    return method


def where(rows: QuerySet[Any], condition: Q, holds: bool | None) -> QuerySet[Any]:
    """For a parameter that is true, false or left out."""
    return rows if holds is None else rows.filter(condition if holds else ~condition)


def _field(model: type[models.Model], path: str, shape: Any = None, **options: Any) -> Any:
    """For the model field at the end of a path such as `facet__trait__name`. A relation is its id."""
    hops: list[Any] = []
    for name in path.split("__"):
        hops.append((hops[-1].related_model if hops else model)._meta.get_field(name))
    end = hops[-1].target_field if hops[-1].is_relation else hops[-1]
    kind = FIELD_KINDS[end]
    options.setdefault("help_text", hops[-1].help_text)
    if options.get("read_only"):
        options["allow_null"] = any(hop.null for hop in hops)
    elif issubclass(kind, serializers.IntegerField):
        return id_field(options["help_text"])
    if end.choices:
        kind, options = serializers.ChoiceField, options | {"choices": end.choices, "allow_blank": end.blank}
    elif kind is serializers.CharField:
        options["allow_blank"] = True
    if shape:
        kind = extend_schema_field(shape)(type("Shaped", (kind,), {}))
    return kind(**options)


def _getter(method: Callable[..., Any]) -> Callable[..., Any]:
    return wraps(method)(lambda serializer, row: method(serializer.context["view"], row))


class Records(ViewSet):
    # The docstring of a subclass describes its routes in the schema.
    model: ClassVar[type[models.Model]]
    section: ClassVar[str]  # the heading that it stands under in the docs
    fields: ClassVar[Sequence[str]] = ()  # the model's own, besides its id
    through: ClassVar[Mapping[str, str]] = {}  # fields that are renamed or of a related row, as paths
    shapes: ClassVar[Mapping[str, Any]] = {}  # the types of its JSON fields
    filters: ClassVar[Sequence[str]] = ()  # of `fields` and `through`, those that a list can be narrowed by
    params: ClassVar[Fields] = {}  # other parameters of a list, which `listed` finds in `query`
    lookup_url_kwarg = "key"
    lookup_value_converter = "int"
    query: dict[str, Any]

    def rows(self) -> QuerySet[Any]:
        """All that the caller may read."""
        raise NotImplementedError

    def listed(self) -> QuerySet[Any]:
        """What the list has before its `filters` narrow it."""
        return self.rows()

    def prepare(self, rows: Sequence[Any]) -> None:
        """Fetches, for a whole page at once, what the columns need."""

    def pinned(self) -> dict[str, Any]:
        """Parameters that the next page is given, so that it goes on with the same list."""
        return {}

    @classmethod
    @cache
    def serializer(cls, *, alone: bool) -> type[serializers.Serializer[Any]]:
        members: dict[str, Any] = {}
        for name in ("id", *cls.fields):
            attribute: str = getattr(cls.model._meta.get_field(name), "attname", name)
            source = {} if attribute == name else {"source": attribute}
            members[name] = _field(cls.model, name, cls.shapes.get(name), read_only=True, **source)
        for name, path in cls.through.items():
            members[name] = _field(cls.model, path, cls.shapes.get(name), read_only=True, source=f"shown_{name}")
        computed = getmembers(cls, lambda member: hasattr(member, "in_lists"))
        if alone and all(method.in_lists for _, method in computed):
            return cls.serializer(alone=False)
        for name, method in computed:
            if alone or method.in_lists:
                members |= {name: serializers.SerializerMethodField(), f"get_{name}": _getter(method)}
        return type(cls.__name__ + ("Detail" if alone else "Row"), (serializers.Serializer,), members)

    @classmethod
    @cache
    def _page(cls) -> type[serializers.Serializer[Any]]:
        following = serializers.URLField(allow_null=True, help_text="The address of the next page. Null on the last.")
        members = {"results": cls.serializer(alone=False)(many=True), "next": following}
        return extend_schema_serializer(many=False)(type(f"{cls.__name__}Page", (serializers.Serializer,), members))

    @classmethod
    @cache
    def _list_query(cls) -> type[serializers.Serializer[Any]]:
        cursor = _field(cls.model, "id", help_text="Only records after the one with this id.")
        size = serializers.IntegerField(min_value=1, max_value=MAX_PAGE_SIZE, help_text=f"{PAGE_SIZE} by default.")
        filters = {name: _field(cls.model, cls.through.get(name, name)) for name in cls.filters}
        return query_of({**filters, **cls.params, "cursor": cursor, "page_size": size})

    def get_serializer_class(self) -> type[serializers.Serializer[Any]]:
        return self._page() if self.action == "list" else self.serializer(alone=True)

    def get_query_class(self) -> type[serializers.Serializer[Any]]:
        return self._list_query() if self.action == "list" else query_of({})

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.query = read_query(request, self.get_query_class()) if self.action else {}

    def _annotated(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        found: QuerySet[Any] = rows.annotate(**{f"shown_{name}": F(path) for name, path in self.through.items()})
        return found

    def row(self, key: Any = None) -> Any:
        """The one with this id, or with the id in the address."""
        key = key or self.kwargs[self.lookup_url_kwarg]
        if found := self._annotated(self.rows()).filter(pk=key).first():
            return found
        raise Http404(f"There is no such {self.model._meta.verbose_name} here.")

    def show(self, key: Any = None, status: int = 200) -> Response:
        """Reads the record afresh, so that a change answers with just what a read would."""
        self.prepare([row := self.row(key)])
        return Response(self.serializer(alone=True)(row, context={"view": self}).data, status)

    def retrieve(self, request: Request, **address: Any) -> Response:
        return self.show()

    def list(self, request: Request, **address: Any) -> Response:
        wanted = {self.through.get(name, name): self.query[name] for name in self.filters if name in self.query}
        if "cursor" in self.query:
            wanted["pk__gt"] = self.query["cursor"]
        size, following = self.query.get("page_size", PAGE_SIZE), None
        rows = [*self._annotated(self.listed().filter(**wanted)).order_by("pk")[: size + 1]]
        if len(rows) > size:
            del rows[size:]
            query = urlencode(request.query_params.dict() | self.pinned() | {"cursor": rows[-1].pk})
            following = request.build_absolute_uri(f"{request.path}?{query}")
        self.prepare(rows)
        return Response(self._page()({"results": rows, "next": following}, context={"view": self}).data)


class StudyRecords(Records):
    # Admins alone may change anything.
    readers: ClassVar[Collection[str]] = READERS
    study: Study
    role: str

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        roles = self.readers if request.method in ("GET", "HEAD") else ADMINS
        self.study, self.role = study_for(caller(request), self.kwargs["slug"], roles)


def routes_of(kinds: Mapping[str, type[Records]]) -> list[URLPattern | URLResolver]:
    """Each kind's list, single read and actions, under its address."""
    router = SimpleRouter(use_regex_path=False)
    for address, kind in kinds.items():
        router.register(address, kind, f"api-{kind.__name__.lower()}")
    return router.urls
