"""Any timm model on PyTorch, on a CPU or a GPU. Only `network` imports them at once."""

from types import ModuleType

from entrotex.errors import InputError


def needs_torch(what: str) -> InputError:
    return InputError(f"{what} needs PyTorch and timm: install the extra entrotex[torch]")


def import_timm(backbone: str) -> ModuleType:
    """timm, provided that it is installed and knows this backbone."""
    try:
        import timm
    except ImportError as error:
        raise needs_torch(f"the backbone {backbone}") from error
    if not timm.is_model(backbone):
        raise InputError(f"timm has no model named {backbone}; see timm.list_pretrained()")
    return timm
