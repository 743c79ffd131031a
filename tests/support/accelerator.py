"""A pretend GPU. Its tensors lie in main memory, so that results are real, but they obey a device's rules."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("mps")
_MOVES = ("to", "cpu", "as_tensor", "tensor")
_EITHER = ("copy_", "__set__", "_has_compatible_shallow_copy_type", "__deepcopy__", "_parse_to")


def _there(tensor):
    return getattr(tensor.untyped_storage(), "pretended", False)


def _is_device(value):
    return isinstance(value, str | torch.device) and str(value).startswith(DEVICE.type)


class Accelerator(TorchFunctionMode):
    """Refuses to mix its tensors with the CPU's, to give them to numpy, and to hold float64."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            return self._attribute(function, args[0])
        if name in _EITHER:
            result = function(*args, **kwargs)
            return self._placed(result, _there(args[0])) if name == "__deepcopy__" else result
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        there = any(map(_there, tensors))
        if name in ("numpy", "__array__") and there:
            raise TypeError("A tensor on the device cannot be given to numpy.")
        if name == "grid_sample" and there and kwargs.get("padding_mode") == "border":
            raise RuntimeError("MPS has no border padding before torch 2.13.")
        given = [each for each in (*args[1:], kwargs.get("device")) if isinstance(each, str | torch.device)]
        devices = [each for each in given if name == "to" or each is kwargs.get("device")]
        if devices:
            there = _is_device(devices[0])
        elif name in ("to", "cpu"):
            there = name == "to" and _there(tensors[-1])
        elif there:
            # Indices and single numbers may come from the CPU.
            indexing = name in ("__getitem__", "__setitem__") and _there(args[0])
            checked = [each for each in args[2:] if isinstance(each, torch.Tensor)] if indexing else tensors
            if any(each.ndim and each.numel() and not _there(each) for each in checked):
                raise RuntimeError(f"{name} was given tensors on two devices.")
        args = ["cpu" if name == "to" and _is_device(each) else each for each in args]
        result = function(*args, **kwargs | ({"device": "cpu"} if _is_device(kwargs.get("device")) else {}))
        if name in _MOVES and _there(result) != there:
            result = result.clone()
        return self._placed(result, there)

    def _attribute(self, getter, tensor):
        name = getattr(getter.__self__, "__name__", "")
        if _there(tensor) and name in ("device", "is_cpu"):
            return DEVICE if name == "device" else False
        return self._placed(getter(tensor), _there(tensor))

    def _placed(self, result, there):
        for each in tree_leaves(result) if there else ():
            if isinstance(each, torch.Tensor):
                if each.dtype == torch.float64:
                    raise TypeError("The device has no float64.")
                each.untyped_storage().pretended = True
        return result
