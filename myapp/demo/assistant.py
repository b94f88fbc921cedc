"""A second assistant with a narrow job. There is no sample conversation: only a model writes those."""

from myapp.assistant.operations.assistants import save_assistant
from myapp.assistant.schemas import AssistantSettings
from myapp.demo.company import Team


def seed(team: Team) -> None:
    guide = AssistantSettings(
        name="Handbook guide",
        instructions="Answer from the wiki alone. If it does not say, tell the user so.",
        areas=["wiki", "workspace"],
    )
    save_assistant(team.as_person(team.admin), None, guide)
