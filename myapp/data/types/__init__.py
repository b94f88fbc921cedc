"""The field types. Nothing outside this package branches on a type's name."""

from myapp.data.types.base import Field, FieldType
from myapp.data.types.boolean import BooleanType
from myapp.data.types.choices import MultiSelectType, SelectType
from myapp.data.types.computed import AutoNumberType, FormulaType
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
FORMULA = FormulaType()
# With those whose values nobody enters, which no import or form's question can have.
DECLARABLE_TYPES = FIELD_TYPES | {kind.name: kind for kind in (FORMULA, AutoNumberType())}


def declared_type(field: Field) -> FieldType:
    return FORMULA if field.formula else field.type
