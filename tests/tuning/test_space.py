import pytest

from irinspect import InputError
from irinspect.training.recipe import Recipe
from irinspect.tuning.space import parse_space


@pytest.mark.parametrize(
    ("canonical_entry", "typed_entry"),
    [
        ("learning_rate=0.001..0.02:log", " Learning-Rate = 0,001 ... 2E-2 LOG "),
        ("augmentation.flip=0.0,0.5", "Augmentation.Flip=0; 0,5;"),
        ("architecture.sknet=true,false", "architecture.sknet=True, FALSE"),
    ],
)
def test_spelling_variants_give_the_same_space(canonical_entry, typed_entry):
    assert parse_space([typed_entry], Recipe()) == parse_space([canonical_entry], Recipe()) != parse_space([], Recipe())


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("rate=1..2", "has no `rate`"),
        ("batch", "no values"),
        ("batch=8..2", "LOW must not"),
        ("warmup=0..1:log", "above 0"),
        ("warmup=0..2", "less than or equal to 1"),
        ("warmup=0,1,0,2", "semicolons"),
        ("freeze=early..backbone", "not a number"),
        ("preprocessing.size=100..200", "multiple of 32"),
    ],
)
def test_an_invalid_entry_is_refused_with_its_cause(entry, cause):
    with pytest.raises(InputError, match=cause):
        parse_space([entry], Recipe())
