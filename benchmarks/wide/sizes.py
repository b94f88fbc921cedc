from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Size:
    """How many there are of each thing. The member who opens the pages has all of what is "own"."""

    deals: int = 10_000
    companies: int = 1000
    # In the model of 100 fields.
    assets: int = 2000
    # Beside those three, with 100 records each.
    small_models: int = 20
    versions_of_one_record: int = 100
    users: int = 50
    roles: int = 10
    own_tokens: int = 10
    activity: int = 100_000
    wiki_pages: int = 1000
    private_pages: int = 10
    comments: int = 5000
    comments_on_one_subject: int = 50
    own_follows: int = 100
    automations: int = 30
    runs: int = 10_000
    own_notifications: int = 1000
    forms: int = 20
    submissions: int = 10_000
    events: int = 50
    attendees: int = 2000
    payments: int = 5000
    own_conversations: int = 300
    turns_of_one_conversation: int = 50
    model_steps: int = 50_000
    oauth_applications: int = 10

    def times(self, factor: int) -> "Size":
        return Size(*(getattr(self, field.name) * factor for field in fields(self)))


USUAL = Size()
