"""The field types. Nothing outside this package branches on a type's name."""

from myapp.data.types.base import FieldType
from myapp.data.types.boolean import BooleanType
from myapp.data.types.choices import MultiSelectType, SelectType
from myapp.data.types.dates import DateTimeType, DateType
from myapp.data.types.file import FileType
from myapp.data.types.numbers import DecimalType, IntegerType, NumberType
from myapp.data.types.relation import RelationType
from myapp.data.types.text import EmailType, LongTextType, PhoneType, TextType, UrlType
from myapp.data.types.user import UserType

FIELD_TYPES: dict[str, FieldType] = {
    kind.name: kind
    for kind in (
        TextType(),
        LongTextType(),
        IntegerType(),
        DecimalType(),
        NumberType(),
        BooleanType(),
        DateType(),
        DateTimeType(),
        SelectType(),
        MultiSelectType(),
        EmailType(),
        PhoneType(),
        UrlType(),
        RelationType(),
        UserType(),
        FileType(),
    )
}
