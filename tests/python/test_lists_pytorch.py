"""transpose_many with PyTorch, and on the GPU."""

import numpy as np
import pytest
from python_support import ct, needs_gpu

torch = pytest.importorskip("torch")

DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def matrices(device="cpu", dtype=torch.float64, requires_grad=False):
    generator = torch.Generator().manual_seed(1)
    made = [torch.randn(rows, 3, dtype=dtype, generator=generator).to(device) for rows in (2, 0, 4, 1)]
    return [each.requires_grad_(requires_grad) for each in made]


def assert_each_equal(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert (result.dtype, result.device) == (wanted.dtype, wanted.device)
        assert torch.equal(result, wanted)


@pytest.mark.parametrize("device", DEVICES)
def test_results_are_tensors_of_their_own(device):
    images = [
        torch.randint(256, (9 + k, 70 - k % 71, 3), dtype=torch.uint8, device=device)[k % 2 :] for k in range(150)
    ]
    results = ct.transpose_many(images, (2, 0, 1))
    assert all(result.is_contiguous() for result in results)
    results[0].add_(1).sub_(1)
    assert results[1]._version == 0
    assert_each_equal(results, (image.permute(2, 0, 1) for image in images))
    scale = torch.tensor([0.5, 2, 4], device=device)[:, None, None]
    results = ct.transpose_many(images, (2, 0, 1), dtype=torch.float16, scale=scale, shift=1)
    assert_each_equal(results, ((image.permute(2, 0, 1) * scale + 1).half() for image in images))


@pytest.mark.parametrize("device", DEVICES)
def test_out_is_filled_and_autograd_hears_of_it(device):
    arrays = matrices(device)
    joined = torch.empty(3, 7, dtype=torch.float64, device=device)
    ct.transpose_many(arrays, out=joined.split([2, 0, 4, 1], dim=1))
    assert torch.equal(joined, torch.cat(arrays).T)
    assert joined._version > 0


def test_lazy_members_are_resolved():
    arrays = matrices(dtype=torch.complex64)
    arrays[2] = arrays[2].conj()
    assert_each_equal(ct.transpose_many(arrays), (a.T for a in arrays))
    assert_each_equal(ct.transpose_many([a.imag for a in arrays]), (a.imag.T for a in arrays))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("converts", [False, True])
def test_gradients_flow(device, converts):
    dtype = torch.complex128 if converts else torch.float64
    scale = torch.tensor([[1j], [2], [3 - 1j]], dtype=torch.complex128, device=device)
    changes = {"scale": scale, "shift": 2, "conjugate": True} if converts else {}
    arrays = matrices(device, dtype, requires_grad=True)
    arrays[3].requires_grad_(False)

    def turned(*members):
        return tuple(ct.transpose_many(members, **changes))

    assert [each.requires_grad for each in turned(*arrays)] == [True, True, True, False]
    assert torch.autograd.gradcheck(
        turned, arrays, check_forward_ad=True, check_batched_grad=not converts, fast_mode=True
    )
    assert torch.autograd.gradgradcheck(turned, arrays, fast_mode=True)


def test_gradients_have_the_members_type_and_skip_unused_results():
    arrays = matrices(dtype=torch.float32, requires_grad=True)
    ct.transpose_many(arrays, dtype=torch.bfloat16, scale=3)[2].sum().backward()
    assert arrays[0].grad is None
    assert torch.equal(arrays[2].grad, torch.full((4, 3), 3.0))
    assert not ct.transpose_many(arrays, dtype=torch.int8)[0].requires_grad


def test_compilers_and_transforms_see_each_member():
    arrays = matrices()
    expected = [a.T for a in arrays]
    assert_each_equal(torch.compile(ct.transpose_many, backend="eager", fullgraph=True)(arrays), expected)
    mapped = torch.vmap(lambda *members: ct.transpose_many(members))(*(a[None] for a in arrays))
    assert_each_equal((each[0] for each in mapped), expected)
    assert ct.transpose_many([a.to("meta") for a in arrays])[2].shape == (3, 4)


@pytest.mark.parametrize(
    ("spoil", "error", "words"),
    [
        (lambda a, out: (a.numpy(), out), TypeError, "different libraries"),
        (lambda a, out: (a.float(), out), TypeError, "has type float32"),
        (lambda a, out: (a.to_sparse(), out), TypeError, "sparse"),
        (lambda a, out: (a.requires_grad_(), out), RuntimeError, "gradients do not flow through out="),
        (lambda a, out: (a, out.requires_grad_()), RuntimeError, "gradients do not flow through out="),
        (lambda a, out: (a, out._neg_view()), ValueError, "lazily negated"),
        (lambda a, out: (a, out[:1].expand(3, 4)), ValueError, "overlaps itself"),
        (lambda a, out: (a, torch.inference_mode()(out.clone)()), RuntimeError, "inference tensor"),
        pytest.param(lambda a, out: (a.cuda(), out), ValueError, "different devices", marks=needs_gpu),
    ],
)
def test_a_bad_member_is_named(spoil, error, words):
    arrays = matrices()
    out = [a.new_zeros(a.T.shape) for a in arrays]
    arrays[2], out[2] = spoil(arrays[2], out[2])
    with pytest.raises(error, match=f"^member 2: .*{words}"):
        ct.transpose_many(arrays, out=out)
    assert not out[0].any()


@needs_gpu
def test_a_graph_captures_a_list_and_reads_it_afresh():
    arrays = [torch.zeros(3 + k, 50, device="cuda") for k in range(200)] + [torch.zeros(4000, 3000, device="cuda")]
    scale = torch.ones((), device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        plain, scaled = ct.transpose_many(arrays), ct.transpose_many(arrays, scale=scale)
    for each in (*arrays, scale):
        each.normal_()
    graph.replay()
    assert_each_equal(plain, (a.T for a in arrays))
    assert_each_equal(scaled, (a.T * scale for a in arrays))


@needs_gpu
@pytest.mark.parametrize("captured", [False, True])
def test_launches_that_overlap_keep_the_streams_order(captured):
    """The last launch is tiny, and the next call starts with what the launch before it wrote last."""
    whole = torch.zeros(128, 700, 701, dtype=torch.int32, device="cuda")
    arrays = [*whole, whole.new_zeros(2, 2)]

    def there_and_back():
        whole.add_(1)
        return ct.transpose_many(ct.transpose_many(arrays)[::-1])[1:]

    graph = torch.cuda.CUDAGraph()
    if captured:
        with torch.cuda.graph(graph):
            results = there_and_back()
    for turn in range(1, 4):
        torch.cuda._sleep(20_000_000)  # All is queued before any of it runs.
        if captured:
            graph.replay()
        else:
            results = there_and_back()
        assert (torch.stack(results) == turn).all()


@needs_gpu
def test_a_list_is_queued_on_its_stream():
    arrays, stream = matrices("cuda"), torch.cuda.Stream()
    ct.transpose_many(arrays, stream=stream)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        arrays[0].fill_(4)
        torch.cuda._sleep(200_000_000)
        arrays[0].fill_(5)
    results = ct.transpose_many(arrays, stream=stream)
    assert not stream.query()
    stream.synchronize()
    assert_each_equal(results, (a.T for a in arrays))


@needs_gpu
@pytest.mark.parametrize("name", ["cupy", "jax.numpy"])
def test_other_gpu_libraries(name):
    library = pytest.importorskip(name)
    hosts = [np.arange(rows * 5, dtype="f4").reshape(rows, 5) for rows in (3, 0, 40)]
    for changes, factor in (({}, 1), ({"scale": 2, "dtype": "f16"}, 2)):
        results = ct.transpose_many([library.asarray(each) for each in hosts], **changes)
        assert [each.tolist() for each in results] == [(each.T * factor).tolist() for each in hosts]
