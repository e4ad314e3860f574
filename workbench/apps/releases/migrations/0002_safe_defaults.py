import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import workbench.infra.fields


class Migration(migrations.Migration):
    dependencies = [
        ("releases", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="environmentrule",
            name="is_removed",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="promotion",
            name="ended_at",
            field=models.DateTimeField(help_text="When its environment was removed.", null=True),
        ),
        migrations.AddField(
            model_name="release",
            name="left_out",
            field=models.JSONField(default=list, help_text="Names. Their files never run from it."),
        ),
        migrations.AddField(
            model_name="version",
            name="red",
            field=workbench.infra.fields.AnyText(
                blank=True, default="", help_text="What was failing, as it was confirmed."
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="red_confirmed_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
    ]
